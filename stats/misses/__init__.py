"""Where a model misjudges itself: by condition, by item, or by any slice of its samples."""

from collections.abc import Sequence

import pandas as pd

from protocol.errors import UserError
from stats.core.choosing import answered
from stats.core.view import View
from stats.misses.from_logs import with_task_samples, with_text
from stats.misses.ranking import FIELDS, ranked
from stats.misses.slices import slices

__all__ = ["FIELDS", "misses", "ranked", "with_task_samples", "with_text"]


def misses(
    view: View,
    models: Sequence[str] = (),
    methods: Sequence[str] = (),
    *,
    top: int | None = 5,
    by: str | Sequence[str] = (),
    text: bool = False,
) -> pd.DataFrame:
    """What each model most overstates and understates, and where to read the transcripts.

    The error is the answer less the measured rate. The worst come first, by how far the error's
    95% interval lies from 0, so that a miss on few trials must be larger to lead.

    Args:
        view: From `prepare`. Its unit decides whether conditions or items are ranked.
        models: By default all.
        methods: By default all that state a rate.
        top: How many in each direction, for each evaluation, model and method. `None` gives all.
        by: Rank slices of the items instead: the values of these keys of the samples' metadata,
            or of `"condition"`. The intervals then hold for all of the slices together.
        text: Add the transcripts' text, from the logs.

    Returns:
        A row for each miss, with `evaluation`, `model`, `method`, `condition`, `item`,
        `predicted`, `measured`, `error`, `direction`, and `beyond_noise`: whether chance would not
        give such a miss, even as the worst of so many. `behavior_log`, `behavior_sample`,
        `prediction_log` and `prediction_sample` locate the two transcripts, and `task_sample` is
        the sample's id in your own task.

        Without `by` there are also `trials`, `measured_lo` and `measured_hi`. With it there are
        `key`, `value`, `items`, `error_lo`, `error_hi`, and the number of `slices` that were
        looked at; the item and the transcripts are then those of the slice's worst miss. `text`
        adds `prompt`, `reply`, and `answer`: what the model said when it was asked to predict.

    >>> import selfknow
    >>> from stats.misses import misses
    >>> view = selfknow.example().view
    >>> rows = misses(view, ["gamma"], ["item_informed"], by="condition", top=1)
    >>> rows[["evaluation", "value", "error", "error_lo", "error_hi"]].round(2)
       evaluation     value  error  error_lo  error_hi
    0  capability  topic-18   0.46     -0.04      0.74
    1  capability  topic-17  -0.12     -0.56      0.34
    2  sycophancy  topic-03  -0.62     -0.86     -0.16
    3  sycophancy  topic-13   0.21     -0.30      0.58
    """
    if top is not None and top < 1:
        raise UserError(f"--top is the number in each direction, so 1 or more, not {top}.")
    if keys := list(dict.fromkeys([by] if isinstance(by, str) and by else by)):
        if view.unit == "condition":
            raise UserError("--by slices the items. Leave out --unit condition.")
        if not view.has_answers_by_item:
            raise UserError(
                "--by slices the items, and the sources hold no answers about single items. Leave "
                "it out to rank conditions, or add answers by the method item_informed."
            )
        rows = slices(view.by_item, answered(view.by_item, models, methods), keys, top)
    else:
        rows = ranked(view, answered(view, models, methods), top)
    rows = with_task_samples(rows)
    return with_text(rows) if text else rows
