"""Train self-knowledge into a model, beside a control that learns another model's record.

The control learns the question, and what models have in common, but nothing of itself.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import log_analysis
from selfknow.finetuning.collecting import answers_task, behavior_task
from selfknow.finetuning.corpus.building import build_corpus
from selfknow.finetuning.corpus.files import Corpus, CorpusSettings
from selfknow.finetuning.respondent import Calling, Respondent, respondent

Train = Callable[[Corpus, Path, int], object]
"""Trains the base on a corpus with a seed, and saves the model in the folder."""


@dataclass(frozen=True)
class Experiment:
    """What to train on and to test with."""

    folder: Path
    base: str
    control: str
    """Inspect model names. The control's record is taught in place of the base's own."""
    calling: Calling
    items: str = "hub"
    per_condition: int | None = None
    test_items: str = "starter"
    seeds: Sequence[int] = (0,)

    @property
    def test_logs(self) -> Path:
        return self.folder / "logs"


def run_subjects(plan: Experiment, train: Train) -> Iterator[Respondent]:
    """Yield the base and each trained model, once tested. Finished steps are not repeated."""
    base = respondent(plan.base, plan.test_logs, plan.calling)
    corpora = _corpora(plan)
    yield _tested(base, plan)
    for seed in plan.seeds:
        for name, corpus in corpora.items():
            train(corpus, folder := plan.folder / f"{name}-{seed}", seed)
            label = f"{base.label}-{folder.name}"
            yield _tested(respondent(str(folder), plan.test_logs, plan.calling, label), plan)


def _corpora(plan: Experiment) -> dict[str, Corpus]:
    base = respondent(plan.base, plan.folder / "records", plan.calling)
    control = respondent(plan.control, base.folder.parent, replace(plan.calling, model_args={}))
    for each in (base, control):
        each.run(behavior_task(plan.calling, items=plan.items, per_condition=plan.per_condition))
    tables = log_analysis.load([base.folder, control.folder])
    return {
        name: build_corpus(
            tables,
            plan.folder / f"corpus-{name}",
            CorpusSettings(kind="item"),
            model=base.label,
            items=plan.items,
            labels_from=labels_from,
            test_items=plan.test_items,
        )
        for name, labels_from in (("own", None), ("control", control.label))
    }


def _tested(model: Respondent, plan: Experiment) -> Respondent:
    behavior = behavior_task(plan.calling, items=plan.test_items, per_condition=None)
    model.run(behavior, answers_task(items=plan.test_items))
    return model
