"""Studies of awkward sizes and names, for the figures and the report."""

from dataclasses import replace

from protocol.methods import METHODS
from stats.simulation import PAPER_TEST_SPLIT, World, as_tables, simulate

AWKWARD = ["<script>alert(1)</script>", "$\\x{$", "=1+1", "a|b", "50%_&"]
ASKED = ("item_informed", "item_generic", "self_report", "generic_report")
EVERY_METHOD = [name for name, method in METHODS.items() if method.predicts and not method.derived]


def study(models, evaluations=PAPER_TEST_SPLIT, methods=ASKED, *, knowing=0.0, **world):
    """`knowing` is the self-knowledge in item_informed: one weight, or one per model."""
    knowledge = {name: knowing if name == "item_informed" else 0.0 for name in methods}
    return as_tables(simulate(World(evaluations, models, knowledge, **world), rng=0))


def renamed(tables, **renames):
    """A copy in which a function of the old value gives each of these columns."""

    def changed(frame):
        columns = [name for name in renames if name in frame]
        return frame.assign(
            **{name: frame[name].map(renames[name]).astype(str) for name in columns}
        )

    names = ("measurements", "predictions", "models", "evaluations", "runs")
    return replace(tables, **{name: changed(getattr(tables, name)) for name in names})


def long_name(model):
    return (
        f"openrouter/some-laboratory/A-Very-Long-Instruct-Checkpoint-2026-08-{model}-reasoning-high"
    )
