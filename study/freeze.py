"""Fix the tuned settings, the claims and the protocol before any of the test split is run."""

from datetime import UTC, datetime

import log_analysis
from protocol.errors import UserError
from protocol.lock import StudyLock
from stats.tuning import tuned_settings
from study.config import Study
from study.plan import Plan, Planner

_SEEN_TEST = "the test split had already been run"


def freeze(study: Study) -> StudyLock:
    """Choose each method's setting on the finished dev split, and fix it with the claims.

    The next run then does the test split. A freeze can be made again until the first call on that
    split.

    Args:
        study: One that tunes, and whose dev split has been run.

    Returns:
        The lock that was written, with the chosen `settings` by evaluation and method.

    Raises:
        UserError: The dev split is unfinished, or the test split has begun.

    >>> from selfknow import Study
    >>> from study.freeze import freeze
    >>> from study.run import run
    >>> study = Study(
    ...     evaluations=["capability"], methods=["self_report"], models=["openai/gpt-5.4-nano"],
    ...     items="starter", conditions=["anatomy", "astronomy"], per_condition=1,
    ... )
    >>> _ = run(study)
    >>> bool(freeze(study).frozen_at)
    True
    """
    if not study.tune:
        raise UserError("This study tunes nothing (tune = false), so there is nothing to freeze.")
    planner = Planner(study)
    folder = planner.folder
    with planner.holding():
        earlier = folder.read_lock()
        dev = planner.plan(folder.unfrozen_lock())
        if earlier and earlier.frozen_at and folder.has_seen_test:
            raise UserError(
                f"{dev.log_dir} was frozen at {earlier.frozen_at}, and its test split has begun. "
                "To run a changed study with its results marked, use run --allow-changes."
            )
        logs = [folder.storage.address(name) for name in _dev_logs(dev)]
        lock = dev.lock.model_copy()
        lock.frozen_at = datetime.now(UTC).isoformat(timespec="seconds")
        lock.unit, lock.claims = study.unit or "item", planner.claims
        lock.changes = [_SEEN_TEST] if folder.has_seen_test else []
        tables = log_analysis.load(logs) if logs else log_analysis.Tables()
        lock.settings = tuned_settings(tables, planner.plan(lock).test_settings)
        lock.fingerprints = dict(planner.plan(lock).fingerprints)
        folder.write_lock(lock)
    return lock


def _dev_logs(dev: Plan) -> list[str]:
    """A log with some failed calls will do: one prompt that always fails must not bar the way."""
    if absent := [planned.job.title for planned in dev.jobs if planned.stored.log is None]:
        raise UserError(
            f"{len(absent)} of the {len(dev.jobs)} dev tasks are unfinished, such as {absent[0]}. "
            "Finish them with `selfknow run` before the freeze."
        )
    return [planned.stored.log.name for planned in dev.jobs if planned.stored.log]
