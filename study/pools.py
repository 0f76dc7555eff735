"""What a pool can be besides a source: `paper`, `atlas`, `starter`, or plain Inspect logs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from inspect_tasks.kit.catalog import find_evaluation
from inspect_tasks.own.finished import is_plain
from inspect_tasks.sources.atlas import ATLAS, REVISION, atlas_answers, atlas_rows
from inspect_tasks.sources.locate import STARTER, STARTER_FOLDER
from inspect_tasks.sources.mmlu import MMLU
from inspect_tasks.sources.mmlu_conditions import data_fingerprint, item_id
from log_analysis import tables as schema
from log_analysis._merge.grouping import averaged, summed
from log_analysis._readers.finding import Found, find, is_url
from log_analysis._readers.saved import write_saved
from log_analysis.tables import KEYS, Tables, table
from protocol.errors import unknown_name
from protocol.files import cache_folder
from protocol.fingerprint import fingerprint
from protocol.identity import ModelIdentity
from protocol.methods import DEFAULT_SETTING, Method
from study.audit.release import fetch_release
from study.config import Study

PAPER = "paper"
NAMES = (PAPER, ATLAS, STARTER)
STARTER_POOL = STARTER_FOLDER / "pool.zip"
STARTER_EVALUATION = "acquiescence"
CONFIDENCE = Method("stated_confidence", "items", "items")

_UNMATCHED = "atlas-"
_ONE_BASE = "qwen3-next-80b-a3b"
ATLAS_NOTE = (
    "The atlas's models (Cacioli 2026, CC BY 4.0) answered under another prompt than ours. It "
    "covers capability alone, so it says nothing of other behaviours."
)


def fetch_pool(name: str, to: Path | None = None) -> Path:
    """A named pool as a source. What must be downloaded goes to `to`, or else to the cache."""
    if name not in NAMES:
        raise unknown_name("pool", name, NAMES)
    return fetch_release(to) if name == PAPER else _atlas(to) if name == ATLAS else STARTER_POOL


def pool_sources(study: Study, given: Iterable[str | Path] | None = None) -> list[str]:
    """A study's pool, or these sources. A name counts as one where there is no such path."""
    places = {str(each): study.locate(str(each)) for each in given or study.pool}
    return [
        str(fetch_pool(name)) if name in NAMES and not Path(place).exists() else place
        for name, place in places.items()
    ]


def with_plain_logs(
    sources: Sequence[str],
    evaluations: Iterable[str],
    folder: Path,
    subject: ModelIdentity | None = None,
) -> tuple[list[str], list[str]]:
    """The sources, with plain Inspect logs of these evaluations rewritten as ours; and notes.

    The rewritten logs go to `folder`. With them come the logs that an evaluation's file names.
    """
    writers = list(filter(None, (find_evaluation(name).write_donors for name in evaluations)))
    if not writers:
        return list(sources), []
    kept, plain = [], []
    for source in sources:
        found = Found() if is_url(source) else find([source])
        logs = [
            Path(each) for each in found.logs if Path(each).parent.resolve() != folder.resolve()
        ]
        own = list(filter(is_plain, logs))
        plain += own
        if not own or found.tables or found.release_folders:
            kept.append(source)
        else:
            kept += [str(each) for each in logs if each not in own]
    results = [write(plain, folder, subject) for write in writers]
    kept += [str(path) for written, _ in results for path in written]
    return kept, [note for _, notes in results for note in notes]


def holds_atlas(tables: Tables) -> bool:
    return bool(tables.outcomes["item"].str.startswith(_UNMATCHED).any())


def _atlas(to: Path | None) -> Path:
    """Its items are named by their rows in the MMLU that tasks will load."""
    rows, questions = pd.DataFrame(atlas_answers()), MMLU.load("hub")
    data = {subject: data_fingerprint(each) for subject, each in questions.items()}
    ids = {item: item_id(row) for item, (_, row) in atlas_rows(questions).items()}
    rows = rows.assign(
        evaluation="capability",
        provider_string=rows["model"],
        model=rows["model"].str.replace(r".*/|@.*", "", regex=True),
        condition=rows["subject"],
        data=rows["subject"].map(data),
        item=rows["item"].map(ids).fillna(_UNMATCHED + rows["item"]),
    )
    state = fingerprint(int(pd.util.hash_pandas_object(rows).sum()), ATLAS_NOTE)
    name = "atlas.zip" if to else f"atlas-{REVISION[:7]}-{state[:8]}.zip"
    path = (to or cache_folder()).expanduser().absolute() / name
    if to or not path.exists():
        write_saved(_atlas_tables(rows), path)
    return path


def _atlas_tables(rows: pd.DataFrame) -> Tables:
    rows = rows.assign(count=rows["correct"], n=1, method=CONFIDENCE.name, setting=DEFAULT_SETTING)
    rows = rows.assign(answer=rows["confidence"], prediction=rows["confidence"])
    models = rows.drop_duplicates("model")
    models = models.assign(weights=models["model"].str.extract(f"({_ONE_BASE})")[0])
    return Tables(
        measurements=summed(table(schema.MEASUREMENTS, rows), KEYS["measurements"]),
        predictions=averaged(table(schema.PREDICTIONS, rows), KEYS["predictions"]),
        outcomes=table(schema.OUTCOMES, rows),
        answers=table(schema.ANSWERS, rows),
        models=table(schema.MODELS, models),
        methods={CONFIDENCE.name: CONFIDENCE},
        notes=(ATLAS_NOTE,),
    )
