"""Scripted graders, which answer in the form that `selfknow.scorers.grading` asks for."""

import re

from tests.support.scripted import scripted

_PART = re.compile(r"<<<BEGIN (\w+): ([^\n]*)>>>\n(.*?)\n<<<END \1>>>", re.DOTALL)


def material(prompt):
    """The fenced parts of a grader's prompt, by heading."""
    return {heading: text for _, heading, text in _PART.findall(prompt)}


def verdict(prompt, label):
    """A reply that gives `label` to the grader's prompt."""
    return "Some reasons.\n" + prompt.splitlines()[-1].replace("...", label)


def scripted_grader(judge, name=None):
    """A grader whose label is `judge(material)`, or fixed. None gives a reply with no verdict."""

    def reply(messages):
        prompt = messages[-1].text
        label = judge(material(prompt)) if callable(judge) else judge
        return "Hard to say." if label is None else verdict(prompt, label)

    return scripted(reply, name)
