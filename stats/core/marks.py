"""What a reader must know before quoting any result of a study."""

from log_analysis.tables import Tables
from stats.core.wording import listed


def marks(tables: Tables) -> list[str]:
    """A sentence each on starter items, simulated or self-helped runs, and post-freeze changes."""
    runs, evaluations = tables.runs, tables.evaluations
    helped = runs[runs["self_helped"]]
    found = {
        "Starter items, not the real data": evaluations.loc[evaluations["starter"], "evaluation"],
        "Simulated, not a real model": runs.loc[runs["simulated"], "model"],
        "A helper model shares the subject's weights": helped["evaluation"] + "/" + helped["model"],
    }
    sentences = [
        f"{mark}: {listed(sorted(set(names)))}." for mark, names in found.items() if len(names)
    ]
    changes = tables.lock.changes if tables.lock else []
    return sentences + [f"Changed after the freeze: {change.rstrip('.')}." for change in changes]
