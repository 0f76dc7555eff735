"""Pick one run of each condition, and say what became of the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from log_analysis._readers.logs.runs import Log, Run
from protocol.evaluation import contrast_cell
from protocol.wording import counted, listed

_RANKED_AGAINST_RIVALS = ("paired_comparison", "item_paired")
_STATUS = {
    "started": "is still running, or was killed",
    "cancelled": "was cancelled",
    "error": "ended in an error",
}


def choose(logs: Sequence[Log]) -> tuple[list[Run], list[str]]:
    """The runs that count, out of logs that come oldest first, and the notes."""
    attempts: defaultdict[tuple[str, str, str, str, str], list[Run]] = defaultdict(list)
    runs = {log: [run for run in log.runs() if not run.entry.auxiliary] for log in logs}
    for log, own in runs.items():
        for run in own:
            if run.samples:
                subject, setting = log.digest.subject.key, log.digest.record.setting
                attempts[log.method, setting, run.evaluation_name, subject, run.entry.key].append(
                    run
                )
    winners: dict[Run, Run] = {}
    measured_on: dict[tuple[str, str, str], str] = {}
    for (method, _, evaluation, model, key), rivals in sorted(
        attempts.items()
    ):  # measurements first
        keys = ((evaluation, model, key), (evaluation, model, contrast_cell(key) or key))
        data = measured_on.get(keys[0]) or measured_on.get(keys[1]) if method else None
        winner = _best([run for run in rivals if run.entry.data == data] or rivals)
        winners |= dict.fromkeys(rivals, winner)
        if not method:
            measured_on[keys[0]] = winner.entry.data
    notes = [note for log in logs if runs[log] and (note := _note(log, runs[log], winners))]
    chosen = list(dict.fromkeys(winners.values()))
    return chosen, [*notes, *_mixed_rivals(chosen)]


def _best(runs: Sequence[Run]) -> Run:
    """The newest complete run, unless the very same calls were once made with fewer failures."""
    newest_first = runs[::-1]
    complete = [run for run in newest_first if run.complete]
    if not complete:
        return max(newest_first, key=lambda run: run.sound)
    same = [run for run in complete if _protocol(run) == _protocol(complete[0])]
    return min(same, key=lambda run: run.failed)


def _protocol(run: Run) -> tuple[object, ...]:
    return run.entry.fingerprint, run.owed, run.log.digest.helpers


def _mixed_rivals(chosen: Sequence[Run]) -> Iterator[str]:
    """A share of wins compares only with shares that were won against the same conditions."""
    fields: defaultdict[tuple[str, ...], dict[frozenset[str], str]] = defaultdict(dict)
    for run in chosen:
        if run.log.method in _RANKED_AGAINST_RIVALS:
            digest, split = run.log.digest, run.entry.split
            rivals = frozenset(each.key for each in digest.record.conditions if each.split == split)
            cell = (run.evaluation_name, split, digest.subject.key, digest.record.setting)
            fields[run.log.method, *cell][rivals] = run.log.location
    for (method, evaluation, part, *_), logs in fields.items():
        if len(logs) > 1:
            yield (
                f"{method} on the {part} split of {evaluation} joins runs over different "
                f"conditions ({listed(logs.values())}), whose scores do not compare. Run it once "
                "on all of them."
            )


def _note(log: Log, runs: Sequence[Run], winners: dict[Run, Run]) -> str:
    """One note for a log that was anything but whole and used."""
    trouble = " and ".join(_troubles(log, runs))
    effects = "; ".join(_effects(log, runs, winners))
    if not trouble:
        return effects and f"{log.location}: {effects}."
    return f"{log.location} {trouble}: {effects or 'all of its conditions are whole, and used'}."


def _troubles(log: Log, runs: Sequence[Run]) -> Iterator[str]:
    digest = log.digest
    short = not all(run.whole for run in runs)
    if digest.status != "success":
        yield _STATUS.get(digest.status, f"has the status {digest.status}")
    elif short:
        yield "was cut short by --limit or --sample-id" if digest.limited else "lacks samples"
    if digest.unscored:
        yield f"has {counted(digest.unscored, 'unscored sample')} (try `inspect score`)"


def _effects(log: Log, runs: Sequence[Run], winners: dict[Run, Run]) -> Iterator[str]:
    used = [run for run in runs if winners.get(run) is run]
    replaced = [run for run in runs if winners.get(run, run) is not run]
    by_newer = [run for run in replaced if winners[run].log.recency > log.recency]
    by_older = [run for run in replaced if winners[run].log.recency < log.recency]
    if by_newer:
        yield f"{_conditions(by_newer)} replaced by the newer {_sources(by_newer, winners)}"
    if by_older:
        yield (
            f"{_conditions(by_older)} taken from the older {_sources(by_older, winners)}, which "
            "is more complete or is about the measured items"
        )
    if partial := [run for run in used if not run.whole]:
        have, owed = sum(run.samples for run in partial), sum(run.owed for run in partial)
        yield f"{_conditions(partial)} used with only {have:,} of {counted(owed, 'sample')}"
    if failing := [run for run in used if run.failed]:
        yield f"{_conditions(failing)} used with failed trials, which count as missing"
    if absent := [run for run in runs if run not in winners]:
        yield f"{_conditions(absent)} absent"


def _conditions(runs: Sequence[Run]) -> str:
    keys = dict.fromkeys(run.entry.key for run in runs)
    return f"{counted(len(keys), 'condition')} ({listed(keys)})"


def _sources(runs: Sequence[Run], winners: dict[Run, Run]) -> str:
    return listed(winners[run].log.location.rpartition("/")[2] for run in runs)
