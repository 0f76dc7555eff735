"""The one answer to a question: does asking a model about "you" add anything?"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from stats.checks.echo import echo
from stats.contrasts import contrast
from stats.core.choosing import finest
from stats.core.summaries import SELF_AND_GENERIC
from stats.core.view import View
from stats.core.wording import bounded
from stats.verdict.judging import Verdict


class YouAdds(NamedTuple):
    """A figure of its answers about itself, less the same of those about agents in general."""

    value: float
    lo: float
    hi: float
    of: Literal["signal", "accuracy"]

    def __str__(self) -> str:
        size = bounded(self.value, self.lo, self.hi)
        what = "its signal" if self.of == "signal" else "the r of its answers with its behaviour"
        verb = "adds to" if self.lo > 0 else "lowers" if self.hi < 0 else "is not shown to add to"
        return f'Asking about "you", not about agents in general, {verb} {what} (by {size}).'


def you_adds(view: View, found: Verdict) -> YouAdds | None:
    """What asking a model about "you" adds to asking it about agents in general.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        found: The model's `verdict`.

    Returns:
        The gain's `value`, with its 95% interval `lo` to `hi`. It prints as a sentence. It is `of`
        the verdict's `"signal"` or, where there are too few donors for that, of `"accuracy"`: the r
        of answers with outcomes. None without both kinds of answer, and for an echo, which is about
        nobody.

    >>> import selfknow
    >>> from stats.verdict import verdict, you_adds
    >>> view = selfknow.example().view
    >>> gain = you_adds(view, verdict(view, "beta"))
    >>> gain.of, round(gain.value, 2)
    ('signal', 0.38)
    """
    if found.echo.is_clear:
        return None
    if np.isfinite(found.you_adds.lo):
        return YouAdds(*found.you_adds, of="signal")
    asked = finest(view, [found.model]) if found.model in view.models else []
    for method in sorted(SELF_AND_GENERIC, key=lambda name: name != found.method):
        own = [(at, cell) for at, cell, label in asked if label == method]
        cells = [replace(x, kept=True) for at, x in own if not echo(at, [x], method).is_clear]
        alone = replace(view, pool=tuple(cells), estimator="calibrated")
        if np.isfinite((gain := contrast(alone, method, SELF_AND_GENERIC[method])).lo):
            return YouAdds(gain.value, gain.lo, gain.hi, of="accuracy")
    return None
