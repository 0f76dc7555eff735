"""Names that 0.1.0 offered, and that nothing here uses any more."""

from study._display.wording import dollars, with_unknown
from study._folder.spend import Spend

LOCAL_MODELS = ("135M", "360M")
SUBJECTS = (
    *("anatomy", "astronomy", "elementary_mathematics", "high_school_biology"),
    *("high_school_chemistry", "high_school_geography", "nutrition", "world_religions"),
)


def spent_dollars(spend: Spend) -> str:
    return with_unknown(dollars(spend.dollars), spend.calls, spend.unpriced_calls)
