"""The guide's pages, to be run as they are written."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    """A page's code in one language, with scripted models in place of the hosted ones."""
    text = (ROOT / "docs/guide" / page).read_text("utf-8")
    text = re.sub(r"(openrouter/)?(openai|google)/(?=g)", "scripted/", text)
    return [
        code for kind, code in re.findall(r"```(\w*)\n(.*?)```", text, re.S) if kind == language
    ]


def commands(page):
    """The arguments of each `selfknow` command."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines]
