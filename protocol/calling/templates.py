"""Every prompt is a Jinja text file in a package's folder `prompts`."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined


class Templates(Environment):
    """The prompts of a package."""

    def __init__(self, package: str) -> None:
        super().__init__(
            loader=PackageLoader(package, "prompts"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.filters["sentence_case"] = lambda text: re.sub(r"^\w", lambda m: m[0].upper(), text)

    def render(self, template: str, /, **fields: object) -> str:
        """Fill `<template>.txt`. The fields are text: nothing in them is read as a template."""
        return self.get_template(f"{template}.txt").render(**fields).strip()

    def source(self, template: str) -> str:
        """The unfilled text, to fingerprint a prompt that is only filled in during a run."""
        assert self.loader is not None
        return self.loader.get_source(self, f"{template}.txt")[0]
