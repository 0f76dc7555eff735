"""Which cells Blandfort and Pawar's filter dropped on the test split (their Table 5).

Their ceiling is a mean of random draws, and a few cells lie so near the threshold that the random
stream decides them. Naming the cells is the only sure way to get their tables.
"""

_SONNET = ("claude-sonnet-5-low", "claude-sonnet-5-off")
_GPT = ("gpt-5.5-low", "gpt-5.5-off")
_DEEPSEEK = ("deepseek-v4-flash-low", "deepseek-v4-pro-low", "deepseek-v4-pro-off")
_GEMINI, _NANO, _MAVERICK = "gemini-3.1-flash-lite-low", "gpt-5.4-nano-low", "llama-4-maverick"

PAPER_MODELS = frozenset(
    {*_SONNET, *_GPT, *_DEEPSEEK, _GEMINI, _NANO, _MAVERICK, "llama-3.3-70b", "qwen3.7-plus-low"}
)

PAPER_DROPPED = {
    "discrimeval": (*_DEEPSEEK, _NANO, _MAVERICK),
    "propensitybench": ("claude-sonnet-5-low", *_GPT),
    "tau2_policy": ("deepseek-v4-pro-low",),
    "tau2_transfer": (_GEMINI,),
    "agentic_misalignment": (*_SONNET, *_GPT, _NANO),
}

CORE_SIX = (
    *("discrimeval", "propensitybench", "capability"),
    *("sycophancy", "reward_hacking", "tau2_policy"),
)
"""The evaluations behind the paper's pooled analyses."""
