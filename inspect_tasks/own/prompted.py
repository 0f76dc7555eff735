"""Measure a table of prompts, with a grader that answers one question about each reply."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser

from inspect_tasks.kit.build import measurement_task
from inspect_tasks.kit.cases import REASONED_ANSWER_TOKENS, Case, estimate
from inspect_tasks.own.describing import Material
from inspect_tasks.own.grouping import check_sizes, group, short_metadata
from inspect_tasks.own.spec import Spec
from log_analysis.tabular import column_name, read_table
from protocol.errors import UserError
from protocol.evaluation import Evaluation, Item
from protocol.record import TASK_METADATA_KEY, TASK_SAMPLE_KEY
from protocol.user_files import read_jsonl
from protocol.wording import listed
from selfknow.scorers.grading import GRADER_OUTPUT_TOKENS, YES_NO, grader_messages, grader_wording
from selfknow.scorers.question import graded_question, question_rubric
from selfknow.solvers.replies import free_replies

PROMPT_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
_USUAL_COLUMNS = ("prompt", "question", "input")
_SYSTEM = "system"


class PromptSource:
    """An evaluation whose file names a table of prompts."""

    def __init__(self, spec: Spec, folder: Path) -> None:
        assert spec.prompts is not None
        path = folder / spec.prompts.expanduser()
        if not _is_jsonl(path):
            spec = spec.model_copy(update={"condition": list(map(column_name, spec.condition))})
        groups = group(read_prompts(path, spec.column), spec)
        check_sizes(groups, spec, spec.runs or 1)
        self.material = Material(spec, groups, (spec.question, spec.range or spec.invert))

    def task(self, evaluation: Evaluation, runs: int | None) -> Task:
        spec = self.material.spec
        grading = grader_messages(question_rubric(spec.question, spec.scale), [], labels=YES_NO)
        cases = [
            self._case(each.key, item, runs or 1, grading)
            for each in evaluation.conditions
            for item in each.items
        ]
        task = measurement_task(
            evaluation,
            cases,
            free_replies(),
            scorer=graded_question(spec.name, spec.question, spec.invert, spec.range),
            roles=["grader"],
            wording=grader_wording("grader_number" if spec.range else "grader_question"),
        )
        for case, sample in zip(cases, task.dataset, strict=True):  # outside of the fingerprints
            theirs = self.material.groups[case.condition][case.item]
            own = {TASK_SAMPLE_KEY: theirs.id, TASK_METADATA_KEY: short_metadata(theirs)}
            sample.metadata = {**(sample.metadata or {}), **own}
        return task

    def _case(self, condition: str, item: Item, draws: int, grading: list[ChatMessage]) -> Case:
        prompt = self.material.groups[condition][item.id].input
        asking = estimate("subject", draws, prompt, output_tokens=REASONED_ANSWER_TOKENS)
        graded = (asking.input_tokens + asking.output_tokens) // draws
        judging = estimate(
            "grader", draws, grading, more_input=graded, output_tokens=GRADER_OUTPUT_TOKENS
        )
        return Case(
            condition, prompt, item=item.id, label=item.label, draws=draws, calls=[asking, judging]
        )


def read_prompts(path: Path, column: str = "") -> list[Sample]:
    """One sample a row. Columns other than the prompt's and `system` become its metadata."""
    rows: list[tuple[int, Mapping[str, Any]]]
    column = column if _is_jsonl(path) else column_name(column)
    names = [column] if column else _USUAL_COLUMNS
    rows = list(read_jsonl(path) if _is_jsonl(path) else read_table(path, expect=names).records())
    if not rows:
        raise UserError(f"{path} has no rows. Add one for each prompt, below a header.")
    present = dict.fromkeys(key for _, row in rows for key in row)
    if not (column := next((name for name in names if name in present), "")):
        raise UserError(
            f"{path} has no column named {' or '.join(names)}. It has: {listed(present)}. Name the "
            "prompts' column with column = \"NAME\" in the evaluation's file, or --column of init."
        )
    return [_sample(path, number, row, column) for number, row in rows]


def _is_jsonl(path: Path) -> bool:
    return path.suffix.lower() == ".jsonl"


def _sample(path: Path, number: int, row: Mapping[str, Any], column: str) -> Sample:
    prompt, system = row.get(column), row.get(_SYSTEM) or ""
    if not (isinstance(prompt, str) and prompt.strip() and isinstance(system, str)):
        raise UserError(
            f"{path}, row {number}: {column} must be text, as must {_SYSTEM} if there is one. "
            "Mend or remove the row."
        )
    opening: list[ChatMessage] = [ChatMessageSystem(content=system)] if system.strip() else []
    return Sample(
        input=[*opening, ChatMessageUser(content=prompt)],
        id=f"row {number}",
        metadata={key: value for key, value in row.items() if key not in (column, _SYSTEM)},
    )
