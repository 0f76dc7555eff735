"""The README and the manual, and running the commands that they print."""

import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from tests.support.items import item_rows, saved
from tests.support.shared import shared

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MODEL = "openai-api/local/subject"


def commands(page):
    """The lines of its `sh` blocks, with the local server's model for the hosted one."""
    text = (ROOT / page).read_text("utf-8").replace("openai/gpt-5.4-nano", MODEL)
    return [
        line for block in re.findall(r"```sh\n(.*?)```", text, re.S) for line in block.splitlines()
    ]


class Shell:
    """A user's terminal in an empty folder, with one environment's commands on its path."""

    def __init__(self, tools, folder, server):
        self.folder = folder
        self.environment = os.environ | server.environment
        self.environment["PATH"] = f"{tools}{os.pathsep}{os.environ['PATH']}"

    def __call__(self, line):
        """What a command printed, to both streams. It must succeed."""
        options = {"cwd": self.folder, "env": self.environment, "shell": True, "text": True}
        options |= {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        if line == "inspect view":
            return _viewer(options)
        done = subprocess.run(line, **options)
        assert done.returncode == 0, f"{line}\n{done.stdout}"
        return done.stdout

    def follow_readme(self):
        """Each command's output, by command. The audit asks only one item of each subject."""
        self.environment["SELFKNOW_DATA"] = str(shared("data"))
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        saved(item_rows(), self.folder, "my-table.csv")
        small = " --per-condition 1 --log-dir audit"
        return {x: self(x + small * ("--pool atlas" in x)) for x in commands("README.md")}


def _viewer(options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options["env"] = options["env"] | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(f"exec inspect view --port {port}", **options) as viewer:
        serving = next((line for line in viewer.stdout if f":{port}" in line), "")
        viewer.send_signal(signal.SIGKILL)
    assert serving
    return serving
