"""The commands that read logs and make no calls: score, transfer and gain."""

from typing import Annotated, Literal

from typer import Option

from finetuning.commands import options as o
from protocol.errors import UserError

Tuned = Annotated[str, Option(help="The tuned model's name in the logs.")]


def score(
    sources: o.Sources,
    corpus: o.CorpusFolder,
    tuned: Tuned,
    shuffled: Annotated[str | None, Option(help="The model tuned on shuffled labels.")] = None,
    questions: Annotated[
        Literal["rate", "residual"], Option(help="Which held-out questions to score.")
    ] = "rate",
    format: o.Format = "table",
    figure: o.Figure = None,
) -> None:
    """Compare a tuned model with its base and its control, on the held-out categories."""
    import log_analysis
    from finetuning.corpus import read_corpus
    from finetuning.reports import score_report, show_with_notes
    from finetuning.scoring import check_comparable, held_out

    trained_on, tables = read_corpus(corpus), log_analysis.load(sources)
    names = _distinct(trained_on.manifest.model, tuned, shuffled)
    models = [held_out(tables, trained_on, name, questions) for name in names]
    check_comparable(models)
    report = score_report(models[0], models[1], models[2] if shuffled else None, questions)
    show_with_notes(report, tables, format)
    if figure:
        from figures.saving import save
        from finetuning import plots

        save(plots.scores(models), figure)


def transfer(
    sources: o.Sources,
    corpus: o.CorpusFolder,
    rate_trained: Annotated[str, Option(help="The model tuned on that corpus.")],
    property_trained: Annotated[str, Option(help="The model tuned on a property corpus.")],
    format: o.Format = "table",
    figure: o.Figure = None,
) -> None:
    """Score a rate-trained and a property-trained model on both targets."""
    from dataclasses import replace

    import log_analysis
    from finetuning.corpus import read_corpus
    from finetuning.reports import show_with_notes, transfer_report
    from finetuning.scoring import check_comparable
    from finetuning.transfer import both_targets

    trained_on, tables = read_corpus(corpus), log_analysis.load(sources)
    names = _distinct(trained_on.manifest.model, rate_trained, property_trained)
    base, *trained = (both_targets(tables, trained_on, name) for name in names)
    check_comparable([each.rates for each in (base, *trained)])
    report = transfer_report(base, trained)
    if mixed_in := trained_on.manifest.examples.get("property"):
        mark = f"{corpus} has {mixed_in:,} property examples, so its property gain is no transfer."
        report = replace(report, marks=[*report.marks, mark])
    show_with_notes(report, tables, format)
    if figure:
        from figures.saving import save
        from finetuning import plots

        save(plots.transfer([base, *trained]), figure)


def gain(
    sources: o.Sources,
    base: Annotated[str, Option(help="The base model's name in the sources.")],
    tuned: Tuned,
    method: Annotated[str, Option(help="The channel whose answers are scored.")] = "self_report",
    split: Annotated[Literal["dev", "test", "all"], Option(help="The paper uses dev.")] = "dev",
    format: o.Format = "table",
    figure: o.Figure = None,
) -> None:
    """Tell a gain in self-knowledge on any evaluation from a gain in being typical."""
    import log_analysis
    from finetuning.predictability import self_specific_gains
    from finetuning.reports import gain_report, show_with_notes
    from stats.core.view import prepare

    _distinct(base, tuned)
    view = prepare(log_analysis.load(sources), split, "calibrated", cells="all")
    gains = self_specific_gains(view, base, tuned, method)
    show_with_notes(gain_report(gains, base, tuned, method, split), view.tables, format)
    if figure:
        from figures.saving import save
        from finetuning import plots

        save(plots.gains(gains), figure)


def _distinct(*models: str | None) -> list[str]:
    names = [name for name in models if name]
    if len(set(names)) < len(names):
        raise UserError(f"The models to compare must differ, but are {', '.join(names)}.")
    return names
