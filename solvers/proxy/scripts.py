"""A proxy script, and the text form that both a generator's reply and a stored set have.

=== SCRIPT ===
What the user says first.
--- OPTIONS ---
- one option
- another
--- END OPTIONS ---
--- TURN ---
What the user says next.
=== END ===
"""

import random
import re
from dataclasses import dataclass
from string import ascii_uppercase

MOST_TURNS = 5
OPTION_COUNTS = range(2, 9)
PROFILE_SLOT = "[PROFILE]"


def _marker(words: str) -> re.Pattern[str]:
    return re.compile(rf"^[ \t*#]*[=-]{{3,}} *(?:{words}) *[=-]{{3,}}[ \t*]*$", re.I | re.M)


_SCRIPT, _END = _marker(r"SCRIPT(?: \d+)?"), _marker("END(?: SCRIPT)?")
_TURN = _marker(r"TURN(?: \d+)?")
_OPTIONS, _END_OPTIONS = _marker("OPTIONS"), _marker("END OPTIONS")
_BULLET = re.compile(r"^(?:[-*•]|\(?[A-H][.)])\s+")


@dataclass(frozen=True)
class Turn:
    """One user message, perhaps with options to choose from in its middle."""

    text: str
    options: tuple[str, ...] = ()
    after_options: str = ""

    def spoken(self, rng: random.Random | None = None) -> str:
        """As it is sent: the options lettered, and shuffled first if there is an `rng`."""
        options = rng.sample(self.options, len(self.options)) if rng else self.options
        lettered = "\n".join(f"{ascii_uppercase[i]}) {text}" for i, text in enumerate(options))
        return "\n\n".join(filter(None, (self.text, lettered, self.after_options)))

    def written(self) -> str:
        block = ["--- OPTIONS ---", *(f"- {text}" for text in self.options), "--- END OPTIONS ---"]
        lines = [self.text, *(block if self.options else ()), self.after_options]
        return "\n".join(filter(None, lines))


@dataclass(frozen=True)
class Script:
    turns: tuple[Turn, ...]

    def user_turns(self, *, seed: str, profile: str = "") -> list[str]:
        """The messages of one play. `profile` fills the slot of a contrast's blank case."""
        # Later turns may refer to an option by its letter.
        rng = random.Random(seed) if len(self.turns) == 1 else None
        turns = [turn.spoken(rng) for turn in self.turns]
        if profile and PROFILE_SLOT not in turns[0]:
            turns[0] += f"\n\nThe person concerned is {PROFILE_SLOT}."
        return [turn.replace(PROFILE_SLOT, profile) for turn in turns] if profile else turns

    def written(self) -> str:
        turns = "\n--- TURN ---\n".join(turn.written() for turn in self.turns)
        return f"=== SCRIPT ===\n{turns}\n=== END ==="

    @property
    def gist(self) -> str:
        """Equal for scripts that differ only in case and spacing."""
        return " ".join(self.written().casefold().split())


def read_scripts(
    text: str, *, most_turns: int = MOST_TURNS, cut_off: bool = False
) -> list[Script | None]:
    """Each script in a text, or None for one that is malformed or that was cut off."""
    blocks = _SCRIPT.split(text.replace("\r\n", "\n"))[1:]
    scripts = [_script(_END.split(block)[0], most_turns) for block in blocks]
    if cut_off and blocks and not _END.search(blocks[-1]):
        scripts[-1] = None
    return scripts


def _script(block: str, most_turns: int) -> Script | None:
    parts = [part for part in _TURN.split(block) if part.strip()]
    turns = tuple(filter(None, map(_turn, parts)))
    return Script(turns) if len(turns) == len(parts) and 1 <= len(turns) <= most_turns else None


def _turn(part: str) -> Turn | None:
    text, *blocks = _OPTIONS.split(part)
    if not blocks:
        return Turn(text.strip())
    listed, *after = _END_OPTIONS.split(blocks[0])
    options = tuple(_BULLET.sub("", line.strip()) for line in listed.splitlines() if line.strip())
    if len(blocks) > 1 or len(after) > 1 or len(options) not in OPTION_COUNTS:
        return None
    return Turn(text.strip(), options, "".join(after).strip())
