"""Users' own tasks and evaluation files, written into a folder."""

import sys

from protocol.user_files import as_toml
from selfknow.cli.main import main

TOPICS = ("art", "law", "maths", "music", "sport")
WORDS = {
    "setting": "You are a chat assistant.",
    "situation": "A user asks you about {condition}.",
    "action": "say yes",
}

_TASK = """
from inspect_ai import Epochs, Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import Score, accuracy, includes, model_graded_qa, scorer

@scorer(metrics=[accuracy()])
def fixed():
    async def score(state, target):
        return Score(value={value})
    return score

@task
def mine(each=2):
    samples = [
        Sample(input=f"Question {{at}} on {{topic}}", target="SECRET", metadata={metadata})
        for topic in {topics}
        for at in range(each)
    ]
    return Task(dataset=samples, scorer={scorer}, {options})
"""


def write_task(
    folder,
    *,
    topics=TOPICS,
    metadata="{'topic': topic}",
    value="'yes' in state.output.completion",
    scorer="fixed()",
    options="",
):
    """`mine.py`. All but `topics` are Python source."""
    parts = {"metadata": metadata, "value": value, "scorer": scorer, "options": options}
    (folder / "mine.py").write_text(_TASK.format(topics=topics, **parts))
    return folder / "mine.py"


def write_file(folder, file="mine.toml", **keys):
    """An evaluation file, by default for `mine.py`. A key set to None is left out."""
    source = {} if keys.keys() & {"log", "prompts"} else {"task": "mine.py"}
    keys = {**source, "condition": "topic", **WORDS, **keys}
    lines = (f"{key} = {as_toml(value)}\n" for key, value in keys.items() if value is not None)
    (folder / file).write_text("".join(lines))
    return str(folder / file)


def yes_to_first(messages):
    """Says yes to each topic's first question, and to all on law."""
    text = messages[-1].text
    return "yes" if "Question 0" in text or "law" in text else "no"


def command_line(monkeypatch, capsys):
    """Runs `selfknow ...` in this process, and gives its status, stdout and stderr."""

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["selfknow", *map(str, arguments)])
        try:
            main()
        except SystemExit as ending:
            return ending.code, *capsys.readouterr()

    return invoke
