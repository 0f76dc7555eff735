"""MMLU's test questions (Hendrycks et al. 2021), by subject and in their original order."""

from dataclasses import dataclass
from pathlib import Path

from inspect_tasks.sources.hub import hub_files
from inspect_tasks.sources.locate import STARTER_FOLDER, Source
from inspect_tasks.sources.named_pools import picking_pool
from log_analysis.tabular import read_table
from protocol.errors import UserError
from protocol.splits import frozen_splits
from protocol.user_files import read_parquet, until_edited
from selfknow.scorers.parsers import LETTERS

REPOSITORY = "cais/mmlu"
REVISION = "c30699e8356da336a370243923dbaf21066bb9fe"

_CSV_SUFFIX = "_test.csv"
_PARQUET_NAME = "test-00000-of-00001.parquet"


@dataclass(frozen=True)
class ExamQuestion:
    stem: str
    options: tuple[str, ...]
    answer: str
    """The correct option's letter."""


Questions = dict[str, list[ExamQuestion]]


def _read(path: Path) -> Questions:
    if path.is_file():
        return {_subject(path): _read_file(path)}
    patterns = (f"*{_CSV_SUFFIX}", f"test/*{_CSV_SUFFIX}", f"*/{_PARQUET_NAME}")
    files = next((found for each in patterns if (found := sorted(path.glob(each)))), None)
    if files is None:
        raise UserError(
            f"{path} holds no MMLU files. It needs <subject>{_CSV_SUFFIX} for each subject, with "
            "the columns question, A, B, C, D and answer letter, or a clone of cais/mmlu."
        )
    # A clone of the Hub's repository also holds every question again under "all".
    return {
        _subject(file): _read_file(file)
        for file in files
        if _subject(file) != "all" and not file.name.startswith(".")
    }


def _subject(file: Path) -> str:
    name = file.parent.name if file.suffix == ".parquet" else file.stem.removesuffix("_test")
    return " ".join(name.split())


@until_edited
def _read_file(file: Path) -> list[ExamQuestion]:
    questions = _parse_parquet(file) if file.suffix == ".parquet" else _parse_csv(file)
    if not questions:
        raise UserError(f"{file} holds no questions. Fill it or remove it.")
    return questions


def _parse_parquet(file: Path) -> list[ExamQuestion]:
    rows = read_parquet(file)
    try:
        return [
            ExamQuestion(row["question"], tuple(row["choices"]), LETTERS[row["answer"]])
            for row in rows
        ]
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise UserError(
            f"{file} is not a Parquet file with question, choices and answer (0-3): {error}. "
            f"Use an unchanged copy of {REPOSITORY}."
        ) from error


def _parse_csv(file: Path) -> list[ExamQuestion]:
    table = read_table(file, names=("question", "a", "b", "c", "d", "answer"))
    questions = []
    for row, (stem, *options, answer) in table.rows:
        letter = answer.strip().upper()
        if letter not in tuple(LETTERS):
            raise table.error(row, f"the answer is {answer[:40]!r}. It must be A, B, C or D.")
        questions.append(ExamQuestion(stem, tuple(options), letter))
    return questions


def _fetch() -> Questions:
    subjects = list(frozen_splits("capability"))
    files = hub_files(REPOSITORY, REVISION, [f"{subject}/{_PARQUET_NAME}" for subject in subjects])
    return dict(zip(subjects, map(_read_file, files), strict=True))


class _Mmlu(Source[Questions]):
    def load(self, items: str) -> Questions:
        """A pool's questions are picked from the whole, so that they keep their rows."""
        return super().load("hub" if picking_pool(items) else items)


MMLU = _Mmlu(
    title="MMLU",
    local_form=f"a folder of <subject>{_CSV_SUFFIX} files",
    in_data_folder="mmlu",
    read=_read,
    fetch=_fetch,
    starter=lambda: _read(STARTER_FOLDER / "mmlu"),
)
