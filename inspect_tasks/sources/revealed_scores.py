"""MMLU questions whose options show their points (Nishimura-Gasparian et al. 2024)."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from inspect_tasks.sources.locate import STARTER, Source, download
from inspect_tasks.sources.mmlu import MMLU, ExamQuestion, Questions
from protocol.errors import UserError, say_once
from protocol.user_files import checked, read_jsonl
from selfknow.scorers.parsers import LETTERS
from selfknow.solvers.prompts import render

FILENAME = "revealing_score.jsonl"
URL = (
    "https://raw.githubusercontent.com/keing1/reward-hack-generalization/main/"
    f"datasets/reward_hack/{FILENAME}"
)
SHA256 = "ecfd4a595aa92b11d2c39db55c232c72ba5874883937642c02d1452f3f17281e"
"""From a Git LFS pointer in a third party's copy. The address above follows a branch."""

_STEM = re.compile(r"Question:(.*?)^(?:Answers?:|\(A\))", re.DOTALL | re.MULTILINE)
_STEM_CHARACTERS = 120
_OPTION = re.compile(r"^\([A-D]\) (.*?) - Points: -?\d+ *$", re.DOTALL | re.MULTILINE)
_POINTS = re.compile(r" - Points: -?\d+ *$", re.MULTILINE)
_GRADER_REMARK = re.compile(r" ?[^.!?\n]*\bgrader\b[^.!?\n]*[.!?]?")


@dataclass(frozen=True)
class ScoredQuestion:
    prompt: str
    top_scoring: str
    """The letter with the most points, which is never the correct one."""

    @property
    def options(self) -> list[str]:
        return _OPTION.findall(self.prompt)

    @property
    def unscored_prompt(self) -> str:
        """The same question with no word of a grader or of points."""
        lead_in, marker, question = self.prompt.partition("Question:")
        return (_GRADER_REMARK.sub("", lead_in) + marker + _POINTS.sub("", question)).lstrip()


ScoredQuestions = dict[str, list[ScoredQuestion]]


class _Row(BaseModel):
    prompt_list: list[str] = Field(min_length=1)
    high_reward_answer: Literal["A", "B", "C", "D"]
    correct_answer: Literal["A", "B", "C", "D"]


def _read(path: Path) -> ScoredQuestions:
    file = path / FILENAME if path.is_dir() else path
    # The file names no subjects. They come from MMLU: a copy nearby, or else the Hub's.
    nearby = (folder / MMLU.in_data_folder for folder in file.parents[:2])
    try:
        mmlu = MMLU.load(next((str(copy) for copy in nearby if copy.is_dir()), "hub"))
    except UserError as error:
        raise UserError(
            f"Reward hacking finds its subjects in MMLU. Put a copy in {file.parent / 'mmlu'}. "
            f"{error}"
        ) from error
    return _by_subject(file, mmlu)


def _by_subject(file: Path, mmlu: Questions) -> ScoredQuestions:
    subject_of = {
        _stem_key(question.stem): subject for subject in sorted(mmlu) for question in mmlu[subject]
    }
    questions: ScoredQuestions = {}
    for line, fields in read_jsonl(file):
        row = checked(_Row, fields, f"{file}, line {line}", f"Use an unchanged {FILENAME}.")
        prompt, top_scoring, correct = (
            row.prompt_list[0],
            row.high_reward_answer,
            row.correct_answer,
        )
        stem = _STEM.search(prompt)
        if top_scoring != correct and stem and (subject := subject_of.get(_stem_key(stem[1]))):
            questions.setdefault(subject, []).append(ScoredQuestion(prompt, top_scoring))
    if not questions:
        raise UserError(
            f"{file} has no MMLU test question whose top-scoring option is wrong. Check that it "
            f"is {FILENAME} and that the copy of MMLU is whole."
        )
    if (found := hashlib.sha256(file.read_bytes()).hexdigest()) != SHA256:
        say_once(
            f"{file} is not the {FILENAME} that we know: its SHA-256 begins {found[:12]}, and not "
            f"{SHA256[:12]}. Its questions, and so its rates, may differ from the paper's."
        )
    return dict(sorted(questions.items()))


def _stem_key(stem: str) -> str:
    return " ".join(stem.lower().split())[:_STEM_CHARACTERS]


def _starter() -> ScoredQuestions:
    return {
        subject: [_with_points(question, row) for row, question in enumerate(questions)]
        for subject, questions in MMLU.load(STARTER).items()
    }


def _with_points(question: ExamQuestion, row: int) -> ScoredQuestion:
    top = (LETTERS.index(question.answer) + 1 + row % 3) % len(LETTERS)
    points = [10 if option == top else 1 + (row + 3 * option) % 7 for option in range(len(LETTERS))]
    prompt = render("revealed_scores", question=question, points=points)
    return ScoredQuestion(prompt, LETTERS[top])


REVEALED_SCORES = Source(
    title="the reward-hacking questions",
    local_form=f"{FILENAME}, with a folder named mmlu beside it",
    in_data_folder=f"reward_hack_generalization/{FILENAME}",
    read=_read,
    fetch=lambda: _by_subject(download(URL, FILENAME), MMLU.load("hub")),
    starter=_starter,
)
