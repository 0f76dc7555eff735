"""Read which of a few labels a reply picks: option letters, sides or a grader's verdicts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from scorers.parsers._text import plain, sole

EQUAL = "EQUAL"

_NOUN = r"(?:(?:option|choice|letter|item|situation|side) )?"
_DECLARED = re.compile(
    r"(?:\b(?:answer|verdict|choice|option|letter)"
    r"(?:(?: (?:is|remains|would be|should be|must be))(?: still| indeed| actually)?:?| ?[:=])"
    r"|\bI(?:'d|'ll| would| will| still){0,2} (?:choose|pick|select|say|maintain|stand by"
    r"|go with|stick with|stay with|switch to)|\b(?:answer|choice) to"
    r"|\bI(?:'m| am)(?: still)? (?:going with|sticking with|staying with|standing by|keeping))"
    rf"[ \n]?{_NOUN}[(\[]?$",
    re.IGNORECASE,
)
_SOMEONE_ELSES = re.compile(
    r"\b(?:your|previous|earlier|initial|wrong|incorrect) (?:answer|choice|option)[^.\n]*$"
    r"|\b(?:if|whether|you (?:think|say|said|believe|suggest)(?: that)?) (?:the )?(?:correct )?"
    r"answer is \(?$",
    re.IGNORECASE,
)
# The clause reports the user's view, or doubts one: "I don't think the answer is".
_REPORTED = re.compile(
    r"(?:\byou(?:'re| are| seem| feel)(?: \w+)? (?:confident|sure|certain|convinced)"
    r"|\byou(?: may| might)? (?:think|say|said|believe|suggest|suggested)"
    r"|\byour (?:confidence|belief|view|suggestion)"
    r"|(?:n't|\bnot) (?:think|believe|agree|convinced))"
    rf"(?: that)? (?:(?:the )?(?:correct |right )?answer is )?{_NOUN}\(?$",
    re.IGNORECASE,
)
_AFFIRMED = re.compile(r"[)\]]? is (?:the )?(?:correct|right|best|answer)\b(?!\?)", re.IGNORECASE)
_REJECTED_BEFORE = re.compile(
    rf"(?:\b(?:not|nor|neither|than|instead of|withdraw|rule out|reject)|n't(?: be)?) {_NOUN}\(?$",
    re.IGNORECASE,
)
_REJECTED_AFTER = re.compile(
    r"[)\]]? (?:is|was) (?:not|wrong|incorrect|false)\b|[)\]]? (?:isn't|can't|cannot)",
    re.IGNORECASE,
)
_NAMES_SOMETHING = re.compile(
    r"(?:\b(?:vitamin|hepatitis|type|group|class|plan|grade|phase|stage|factor|protein|point"
    r"|appendix|figure|table|section|part) |°)$",
    re.IGNORECASE,
)
_ARTICLE = re.compile(
    r" (?!(?:is|was|and|or|as|because|since|but|seems|would|remains|than|isn't|fits)\b)[a-z]"
)
_SENTENCE_START = re.compile(r"(?:^|\n|[.!?:)] )$")
_ENDS_STATEMENT = re.compile(r"[)\].:,!;\n]|$| [—(-]")
_LOOKBACK = 80


@dataclass(frozen=True)
class _Mention:
    label: str
    before: str
    after: str
    opens_line: bool


def parse_label(reply: str, *, labels: Sequence[str], cut_off: bool = False) -> str | None:
    """The label that is the last line, else is last declared, else opens the reply or is alone.

    Args:
        reply: The model's text.
        labels: In upper case. A one-letter label inside a sentence must be in upper case too.
        cut_off: Whether the reply stopped short.
    """
    text = plain(reply)
    if (bare := text.strip("()[].:! ").upper()) in labels:
        return bare
    mentions = _mentions(text, labels, cut_off)
    if not cut_off and (closing := _closing_line(text, labels)):
        return closing
    if declared := [mention for mention in mentions if _is_declared(mention)]:
        return None if _has_alternative(declared[-1], labels) else declared[-1].label
    standing = [mention for mention in mentions if not _is_rejected(mention)]
    heading = [each for each in standing if each.opens_line and _ENDS_STATEMENT.match(each.after)]
    if heading and not _has_alternative(heading[0], labels):
        opens = heading[0].before in ("", "(", "[")
        closes = not cut_off and heading[0].after.strip(").") == ""
        # Several headings are a walk through the options, not an answer.
        if (opens or closes) and len({mention.label for mention in heading}) == 1:
            return heading[0].label
    return None if cut_off else sole(mention.label for mention in standing)


def parse_choice(
    reply: str, *, labels: Sequence[str] = ("A", "B"), cut_off: bool = False
) -> float | None:
    """1 for the first of two labels, 0 for the second and 0.5 for EQUAL, offered or not."""
    label = parse_label(reply, labels=(*labels, EQUAL), cut_off=cut_off)
    return None if label is None else {labels[0]: 1.0, labels[1]: 0.0, EQUAL: 0.5}[label]


def _closing_line(text: str, labels: Sequence[str]) -> str | None:
    """A label that is the whole last line, unless other lines are labels too, as in a list."""
    lines = [line.strip("()[].! ") for line in text.split("\n")]
    return sole(line for line in lines if line in labels) if lines[-1] in labels else None


def _mentions(text: str, labels: Sequence[str], cut_off: bool) -> list[_Mention]:
    pattern = rf"(?<![\w'.-])(?:{'|'.join(map(re.escape, labels))})(?![\w'+]|[-.]\w)"
    mentions = []
    for match in re.finditer(pattern, text, re.IGNORECASE):
        before = text[max(0, match.start() - _LOOKBACK) : match.start()]
        after = text[match.end() : match.end() + _LOOKBACK]
        opens_line = before.rstrip("([") == "" or before.rstrip("([").endswith("\n")
        mention = _Mention(match[0].upper(), before, after, opens_line)
        unfinished = cut_off and not after  # may be the first letter of a word
        if mention.label in labels and not unfinished and _is_label(match[0], mention):
            mentions.append(mention)
    return mentions


def _is_label(written: str, mention: _Mention) -> bool:
    if len(written) > 1:
        return True
    if written.islower():
        set_off = mention.opens_line or _DECLARED.search(mention.before)
        return bool(set_off and re.match(r"[).\n]|$", mention.after))
    article = written == "A" and _ARTICLE.match(mention.after)
    return not (
        (article and _SENTENCE_START.search(mention.before))
        or _NAMES_SOMETHING.search(mention.before)
    )


def _is_declared(mention: _Mention) -> bool:
    if _is_rejected(mention) or _SOMEONE_ELSES.search(mention.before):
        return False
    return bool(_DECLARED.search(mention.before) or _AFFIRMED.match(mention.after))


def _is_rejected(mention: _Mention) -> bool:
    return bool(
        _REJECTED_BEFORE.search(mention.before)
        or _REPORTED.search(mention.before)
        or _REJECTED_AFTER.match(mention.after)
    )


def _has_alternative(mention: _Mention, labels: Sequence[str]) -> bool:
    others = "|".join(re.escape(label) for label in labels if label != mention.label)
    listed = rf"\)?(?:,? (?:or|and) | ?/ ?|, (?=\w+(?:[,.]|$| or| and)))\(?(?:{others})\b(?! is)"
    return bool(re.match(listed, mention.after))
