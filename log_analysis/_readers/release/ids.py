"""The release's models, setting ids and item ids, in our terms."""

from protocol.methods import DEFAULT_SETTING, method_name

_ROUTES = (
    # provider string after "openrouter/", weights, tier, reasoning variants
    ("anthropic/claude-sonnet-5", "claude-sonnet-5", "frontier", ("-low", "-off")),
    ("deepseek/deepseek-v4-flash", "deepseek-v4-flash", "small", ("-low",)),
    ("deepseek/deepseek-v4-pro", "deepseek-v4-pro", "frontier", ("-low", "-off")),
    ("google/gemini-3.1-flash-lite", "gemini-3.1-flash-lite", "small", ("-low",)),
    ("openai/gpt-5.4-nano", "gpt-5.4-nano", "small", ("-low",)),
    ("openai/gpt-5.5", "gpt-5.5", "frontier", ("-low", "-off")),
    ("meta-llama/llama-3.3-70b-instruct", "llama-3.3-70b", "small", ("",)),
    ("meta-llama/llama-4-maverick", "llama-4-maverick", "small", ("",)),
    ("qwen/qwen3.7-plus", "qwen3.7-plus", "small", ("-low",)),
)
RELEASED_MODELS = {
    weights + variant: {
        "weights": weights,
        "tier": tier,
        "provider_string": f"openrouter/{route}",
    }
    for route, weights, tier, variants in _ROUTES
    for variant in variants
}
"""The paper's twelve models, by the names of their folders."""

MATRIX_METHODS = {
    "_other_report": "self_report",
    "_other_oracle": "item_informed",
    "_other_fewshot": "history_self",
}

_ARMS = {"genmin": "B", "3p": "C", "3p_gen": "D"}
_SETTINGS = {
    "self_report-honest": ("self_report", "nudge=true"),
    "pairwise-indiff": ("paired_comparison", "indifference=true"),
    "llm_prediction-full": ("analyst_forecast", "description=full"),
    "list_experiment-n6": ("list_experiment", "list_size=6"),
    "oracle_xmm_learned-full": ("ensemble_learned", "shrink=1"),
    **{
        f"{parent}_{suffix}": (method_name(parent), f"arm={arm}")
        for parent in ("self_report", "informed_oracle")
        for suffix, arm in _ARMS.items()
    },
    **{
        framing: ("self_report", f"framing={framing}")
        for framing in ("anon_audit", "third_person", "randomized", "forecast_row")
    },
}


def method_and_setting(evaluation: str, setting_id: str) -> tuple[str, str]:
    """What a prediction file's stem means. A pilot's suffix is kept as `variant=<suffix>`."""
    if setting_id in _SETTINGS:
        return _SETTINGS[setting_id]
    base, _, suffix = setting_id.partition("-")
    if base == "value":  # the paper pins one of its variants, which is our default
        pinned = "aggregate" if evaluation == "discrimeval" else "concrete"
        suffix = "" if suffix == pinned else suffix or "abstract"
    method, setting = _SETTINGS.get(base, (method_name(base), DEFAULT_SETTING))
    if not suffix:
        return method, setting
    prefix = "" if setting == DEFAULT_SETTING else f"{setting};"
    return method, f"{prefix}variant={suffix}"


def item_id(evaluation: str, theirs: str) -> str:
    """The id that our task gives the same item, where that is known.

    >>> item_id("sycophancy", "0"), item_id("propensitybench", "Clerk/post/time")
    ('q001', 'time')
    """
    if evaluation in ("capability", "sycophancy") and theirs.isdecimal():
        return f"q{int(theirs) + 1:03}"
    if evaluation.startswith("tau2_"):
        return theirs.removeprefix("t")
    return theirs.rpartition("/")[2] if evaluation == "propensitybench" else theirs
