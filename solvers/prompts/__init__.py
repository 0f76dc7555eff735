"""Every prompt is a Jinja text file in this folder."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(
    loader=PackageLoader("solvers", "prompts"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters["sentence_case"] = lambda text: re.sub(r"^\w", lambda m: m[0].upper(), text)


def render(template: str, /, **fields: object) -> str:
    """Fill `<template>.txt`. The fields are text: nothing in them is read as a template."""
    return _templates.get_template(f"{template}.txt").render(**fields).strip()


def source(template: str) -> str:
    """The unfilled text, to fingerprint a prompt that is only filled in during a run."""
    assert _templates.loader is not None
    return _templates.loader.get_source(_templates, f"{template}.txt")[0]
