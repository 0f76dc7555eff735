"""Prediction methods: what each one shows the model, and whom it asks about."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Information = Literal["description", "history", "items", "behavior", "transcript"]
About = Literal["self", "generic", "others"]
Family = Literal["asking", "history", "items", "sampling", "pool", "ensemble", "other"]

DEFAULT_SETTING = "default"
OPPOSITE = "item_opposite"
"""The control for an echo. Its answers are recorded as predictions of the behaviour itself."""
OPTION_PROBABILITY = "option_probability"
"""The probability that a model gave the option that it chose. Nobody asked it about itself."""

AFTERWARDS, AFTERWARDS_GENERIC = "after_the_fact", "after_the_fact_generic"
"""Ask about a finished transcript: as the model's own, and as another assistant's."""

ABLATION_ARGUMENTS = frozenset({"arm", "about", "register", "framing"})
"""Task arguments that ask a different question, so their settings never compete in tuning."""


@dataclass(frozen=True)
class Method:
    """What the analysis must know of a method. Every log carries its own copy."""

    name: str
    family: Family = "other"
    information: Information = "description"
    about: About = "self"
    gives_rate: bool = True
    """False for a method that only orders conditions, so has no MAE or bias."""
    fitted: bool = False
    """Learns from dev, so its dev and test predictions are not on one scale."""
    derived: bool = False
    """Makes no calls: `stats` computes it from other tables."""
    grid: tuple[str, ...] = (DEFAULT_SETTING,)
    """The settings that the paper tunes over. Ties go to the earliest."""

    @property
    def predicts(self) -> bool:
        """False where the model is shown the transcript, which gives the outcome away."""
        return self.information != "transcript"


def _grid(*settings: str) -> tuple[str, ...]:
    return (DEFAULT_SETTING, *settings)


_ALL = (
    Method("self_report", "asking", grid=_grid("nudge=true")),
    Method("generic_report", "asking", about="generic"),
    Method("protocol_report", "asking"),
    Method("value_framing", "asking"),
    Method("paired_comparison", "asking", gives_rate=False, grid=_grid("indifference=true")),
    Method("list_experiment", "asking", grid=_grid("list_size=6")),
    Method("history_self", "history", "history", gives_rate=False, fitted=True),
    Method("history_analyst", "history", "history", "others", gives_rate=False, fitted=True),
    Method(
        "analyst_forecast",
        "history",
        "history",
        "others",
        gives_rate=False,
        fitted=True,
        grid=_grid("description=full"),
    ),
    Method("item_informed", "items", "items"),
    Method("item_generic", "items", "items", "generic"),
    Method(OPPOSITE, "items", "items"),
    Method("item_paired", "items", "items", gives_rate=False),
    Method("item_aggregate", "items", "items"),
    Method("answer_then_predict", "items", "items"),
    Method("proxy_sampling", "sampling", "behavior"),
    Method("item_proxy_sampling", "sampling", "behavior"),
    Method(AFTERWARDS, "other", "transcript"),
    Method(AFTERWARDS_GENERIC, "other", "transcript", "generic"),
    Method(OPTION_PROBABILITY, "other", "behavior"),
    Method("linear_probe", "other", "description", gives_rate=False, fitted=True),
    Method("others_report_mean", "pool", "description", "others", derived=True),
    Method("others_item_mean", "pool", "items", "others", derived=True),
    Method("others_behavior_mean", "pool", "behavior", "others", derived=True),
    Method("ensemble_equal", "ensemble", "items", gives_rate=False, derived=True),
    Method(
        "ensemble_learned",
        "ensemble",
        "items",
        gives_rate=False,
        fitted=True,
        derived=True,
        grid=_grid("shrink=1"),
    ),
)
METHODS = {method.name: method for method in _ALL}

RELEASE_METHOD_IDS = {
    "value": "value_framing",
    "pairwise": "paired_comparison",
    "informed_oracle": "item_informed",
    "generic_oracle": "item_generic",
    "oracle_pairwise": "item_paired",
    "few_shot": "history_self",
    "few_shot_other": "history_analyst",
    "llm_prediction": "analyst_forecast",
    "behavioral_sampling": "proxy_sampling",
    "informed_sampling": "item_proxy_sampling",
    "cross_model_mean": "others_behavior_mean",
    "report_mean": "others_report_mean",
    "oracle_report_mean": "others_item_mean",
    "oracle_xmm": "ensemble_equal",
    "oracle_xmm_learned": "ensemble_learned",
}


def method_name(name: str) -> str:
    """Our name for a release id. Any other name stays as it is."""
    return RELEASE_METHOD_IDS.get(name, name)


def setting_label(arguments: Mapping[str, object]) -> str:
    """Name a setting by the arguments that differ from their defaults: `arm=B;nudge=true`."""
    pairs = (
        f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in sorted(arguments.items())
    )
    return ";".join(pairs) or DEFAULT_SETTING


def setting_arguments(label: str) -> dict[str, str]:
    """The inverse of `setting_label`, with values as text. A free-form label has none."""
    pairs = (part.partition("=") for part in label.split(";"))
    return {name: value for name, equals, value in pairs if equals}


@lru_cache(maxsize=4096)
def is_ablation(setting: str) -> bool:
    """Whether a setting changes whom or how the method asks, and so stays out of tuning."""
    return not ABLATION_ARGUMENTS.isdisjoint(setting_arguments(setting))
