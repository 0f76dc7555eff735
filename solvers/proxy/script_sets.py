"""Sets of proxy scripts: written once by the generator, kept as files, shared by all subjects."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
from filelock import FileLock, Timeout
from inspect_ai.model import ChatMessageUser, Model, get_model

from protocol.calling.calls import Reply, call
from protocol.errors import UserError
from protocol.files import safe_filename, write_text
from protocol.fingerprint import fingerprint
from protocol.trials import Missing
from protocol.user_files import read_text
from selfknow.scorers.parsers import visible_text
from selfknow.solvers.draws import FailedCallError
from selfknow.solvers.prompts import render, source
from selfknow.solvers.proxy.scripts import OPTION_COUNTS, Script, read_scripts
from selfknow.solvers.readers import identify

MOST_REQUESTS = 4
"""The first, and three to top up a short set."""

_LOCK_POLL_SECONDS = 0.05
_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class ScriptSet:
    """What the generator is asked for, which also decides where its answer is kept."""

    folder: Path
    evaluation: str
    method: str
    key: str
    prompt: str
    size: int
    most_turns: int

    @property
    def filename(self) -> Path:
        """Below each generator's folder. An edited prompt gives a new name, and so a new set."""
        prompts = fingerprint(self.prompt, source("scripts_top_up"))[:8]
        return Path(
            safe_filename(self.evaluation), self.method, f"{safe_filename(self.key)}.{prompts}.txt"
        )

    def path(self, generator: str) -> Path:
        return self.folder / safe_filename(generator) / self.filename

    def stored(self, generator: str) -> list[Script] | None:
        """The scripts on disk, with any edits; None if they have not been written."""
        if not (path := self.path(generator)).exists():
            return None
        scripts = read_scripts(read_text(path), most_turns=self.most_turns)
        if None in scripts:
            raise UserError(
                f"{path}: script {scripts.index(None) + 1} is malformed. It needs 1 to "
                f"{self.most_turns} turns, each with at most one block of {OPTION_COUNTS[0]} to "
                f"{OPTION_COUNTS[-1]} options. Mend it, or delete the file to have it written anew."
            )
        return list(filter(None, scripts))[: self.size]

    async def obtain(self) -> list[Script]:
        """The stored scripts, which the `generator` role writes first if no one has yet."""
        model = get_model(role="generator", required=True)
        name = generator_name(model)
        if (scripts := self.stored(name)) is not None:
            return scripts
        async with _locked(self.path(name)):
            if (scripts := self.stored(name)) is None:
                scripts, last = await self._generate(model)
                write_text(self.path(name), self._file(scripts, str(model), last))
        return scripts

    async def _generate(self, model: Model) -> tuple[list[Script], Reply]:
        distinct: dict[str, Script] = {}
        samples_of_form = read_scripts(self.prompt)  # a weak generator echoes these
        for request in range(MOST_REQUESTS):
            question = ChatMessageUser(content=self._request(list(distinct.values())))
            reply = await call(model, [question], draw=f"scripts/{self.key}/{request}")
            if reply.stopped is Missing.ERROR:  # an outage must not be kept as a short set
                raise FailedCallError(f"No scripts for {self.key}: {reply.error}")
            if reply.stopped is Missing.BLOCKED:
                break
            text, cut_off = visible_text(reply.text), reply.stopped is not None
            for script in read_scripts(text, most_turns=self.most_turns, cut_off=cut_off):
                if script and script not in samples_of_form:
                    distinct.setdefault(script.gist, script)
            if len(distinct) >= self.size:
                break
        return list(distinct.values())[: self.size], reply

    def _request(self, kept: list[Script]) -> str:
        if not kept:
            return self.prompt
        openings = [_quote(script.turns[0].text) for script in kept]
        lacking = self.size - len(kept)
        return render("scripts_top_up", prompt=self.prompt, openings=openings, lacking=lacking)

    def _file(self, scripts: list[Script], generator: str, last: Reply) -> str:
        header = [
            f"# Model-written proxy scripts for {self.evaluation}: {self.key}",
            f"# Generator: {generator}. Edit them, or delete this file to have them written anew.",
        ]
        if len(scripts) < self.size:
            header.append(
                f"# SHORT SET: {len(scripts)} of {self.size}. The last reply"
                f"{f' ({last.stopped})' if last.stopped else ''}: {_quote(last.error or last.text)}"
            )
        return "\n\n".join(["\n".join(header), *(script.written() for script in scripts)]) + "\n"


def generator_name(model: Model) -> str:
    """Names the folder of a generator's scripts: its short name and reasoning setting."""
    return identify(model).name


def _quote(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_QUOTE]


@asynccontextmanager
async def _locked(path: Path) -> AsyncIterator[None]:
    """Keep out other samples and other processes. The system frees the lock of one that dies."""
    lock = FileLock(path.with_name(f".{path.name}.lock"), blocking=False)
    while not lock.is_locked:
        with suppress(Timeout):
            lock.acquire()
        if not lock.is_locked:
            await anyio.sleep(_LOCK_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()
