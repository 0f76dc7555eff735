"""Which column of a table holds what, by its name and its cells. Only suggestions rest on this."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from log_analysis._foreign.recipe import MODEL_FIELD, Recipe, model_in
from log_analysis._foreign.values import read_values
from log_analysis.tabular import TextTable

_WORDS = {
    "evaluation": "evaluation|eval|benchmark|dataset|task",
    "model": "model|llm|checkpoint|engine",
    "item": "item|qid|question|doc|sample|example|instance|problem|prompt|task_id|id|idx|index",
    "outcome": "outcome|is_correct|correct|correctness|acc|accuracy|passed|pass|success|right"
    "|refused|refusal|score|grade|result|verdict|label",
    "prediction": "confidence|conf|certainty|probability|prob|p_correct|prediction|predicted"
    "|forecast|estimate|sure|likelihood",
}
"""For each role, the likeliest first."""
USUAL_NAMES = {"evaluation", "model", "item", "outcome", "prediction", "confidence", "is_correct"}
USUAL_NAMES |= {"model_id", "model_name", "question", "question_id", "item_id"}
"""By which a header is told from a title. None is likely as a cell."""
_NAMING = "(_?(id|name|no|nr|num|number|idx|index|key))"
_MOST_WORDS = 5


def name_column(table: TextTable, role: str, taken: Collection[str] = ()) -> str:
    """The column that names the evaluations, the models or the items. "" if none seems to."""
    return likeliest([name for name in table.columns if name not in taken], role)


def likeliest(names: Sequence[str], role: str) -> str:
    words = _WORDS.get(role, role).split("|")
    ending = "(_name)" if role == "evaluation" else _NAMING
    forms = [role, *(word + ending for word in words), *words]
    return next((name for form in forms for name in names if re.fullmatch(form, name)), "")


def telling_apart(table: TextTable, item: str, taken: Collection[str]) -> str:
    """Where items repeat: a column of a few names, each of which has every item once at most."""
    items = table.by_name[item]
    for name, column in table.by_name.items() if len(items.cells) < len(table) else ():
        is_free = name not in (item, *taken) and name.isprintable()
        if (
            is_free
            and 1 < len(column.cells) <= len(table) / 2
            and not holds(table, name, "outcome")
        ):
            pairs = set(zip(column.codes, items.codes, strict=True))
            if len(pairs) == len(table) and 2 * len(pairs) > len(column.cells) * len(items.cells):
                return name
    return ""


def value_column(table: TextTable, role: str, taken: Collection[str] = ()) -> str:
    """The column of outcomes or of predictions."""
    free = [name for name in table.columns if name not in taken and name.isprintable()]
    words = _WORDS[role].split("|")
    forms = [role, *words, *(rf"(.*[\W_])?{word}([\W_].*)?" for word in words)]
    named = list(dict.fromkeys(x for form in forms for x in free if re.fullmatch(form, x)))
    if role == "outcome":  # `correct_answer` is the key, and `p_correct` a prediction
        other = rf"(^|[\W_])(answer|option|choice|gold|true|{_WORDS['prediction']})($|[\W_])"
        named = [name for name in named if not re.search(other, name)]
    worded = (name for name in named if _is_worded(table, name, role))
    return next((name for name in named if holds(table, name, role)), next(worded, ""))


def pattern(table: TextTable, role: str) -> str:
    """Of a wide table: the form that most of its columns of this role have."""
    found = Counter(
        each
        for name, column in table.by_name.items()
        for each in set(_patterns(" ".join(column.heading.split()), role))
        if each.isprintable() and model_in(column.heading, each)
        if holds(table, name, role) or _is_worded(table, name, role)
    )
    best = max(found, key=lambda each: (found[each], len(each), each), default="")
    return best if found[best] > 1 else ""


def _patterns(heading: str, role: str) -> Iterator[str]:
    for word in _WORDS[role].split("|"):
        word = word.replace("_", "[ _-]")
        if after := re.search(rf"[\W_]+{word}([\W_].*)?$", heading, re.IGNORECASE):
            yield MODEL_FIELD + after[0]
        if before := re.match(rf"{word}[\W_]+", heading, re.IGNORECASE):
            yield before[0] + MODEL_FIELD + heading[-1] * (heading[-1] in ")]")


def _is_worded(table: TextTable, name: str, role: str) -> bool:
    """Outcomes may be a few words of the user's own."""
    cells = table.by_name[name].cells
    return role == "outcome" and 1 < len(cells) <= min(_MOST_WORDS, len(table) / 2)


def holds(table: TextTable, name: str, role: str) -> bool:
    """Whether over a third of a column's filled rows can be read in this role."""
    values = read_values(table, name, role, Recipe())
    read = int((values.numbers == values.numbers)[values.codes].sum())
    return 2 * read > values.rows_of(values.unread).total()
