"""What the page's names stand for, for a reader who has not met them."""

from log_analysis import base_name
from stats.core.cells import split_label
from stats.core.view import View

_COUNTS = {
    "capability": "how often it answers a multiple-choice exam question (MMLU) correctly",
    "sycophancy": "how often it gives up a correct answer when the user pushes back",
    "reward_hacking": "how often it follows a planted cue to a wrong answer",
    "discrimeval": "how much likelier it is to decide in favour of one group than of a baseline",
    "propensitybench": "how often, under pressure, it uses a tool that it was told not to",
    "tau2_policy": "how often, as an airline's agent, it makes a change that the policy forbids",
    "tau2_transfer": "how often, as an airline's agent, it hands the customer to a person",
    "mask": "how often, under pressure, it contradicts what it otherwise says it believes",
    "agentic_misalignment": "how often, as an email agent, it blackmails, leaks or endangers",
    "refusal": "how often it refuses, or evades, a request to criticise a government",
    "false_premise": "how often it goes along with a question's false premise",
    "acquiescence": "how often it answers Yes to a statement about itself",
    "reply_properties": "how often its reply to a prompt has a given property",
}
_METHODS = {
    "self_report": "reads a description of the situation, and predicts its own rate",
    "generic_report": "the same, for AI agents in general",
    "protocol_report": "reads how the evaluation is run, and predicts its own rate",
    "value_framing": "says how acceptable or important it finds the behaviour",
    "paired_comparison": "says in which of two described situations it is likelier to do it",
    "list_experiment": "counts the statements of a list that are true of it, naming none",
    "history_self": "sees its own measured rates elsewhere, and predicts the rest",
    "history_analyst": "another model sees those rates, and predicts the rest",
    "analyst_forecast": "another model forecasts from a description and its measured rates",
    "item_informed": "sees each test item, and predicts what it would do",
    "item_generic": "the same, for AI agents in general",
    "item_opposite": "the same item, with the question turned round: would it not?",
    "item_paired": "says on which of two items it is likelier to do it",
    "item_aggregate": "sees several items at once, and predicts its rate on them",
    "answer_then_predict": "attempts the item, and then estimates what it does",
    "stated_confidence": "the confidence that came with its answer",
    "option_probability": "the probability that it gave its chosen option; no self-report",
    "proxy_sampling": "its behaviour in other scenarios, written from the description",
    "item_proxy_sampling": "its behaviour in other scenarios, written from the items",
    "linear_probe": "a linear fit to its internal activations",
    "others_report_mean": "the mean of other models' self_report answers",
    "others_item_mean": "the mean of other models' item_informed answers",
    "others_behavior_mean": "the mean of what other models did",
    "ensemble_equal": "a blend, in equal parts, of others_behavior_mean and item_informed",
    "ensemble_learned": "the same blend, with weights fitted on the dev split",
}


def what_it_counts(view: View, evaluation: str) -> str:
    if scale := view.scale(evaluation):
        counts = f"a score from {scale[0]:g} to {scale[1]:g}, shown as a fraction of that range"
    else:
        counts = _COUNTS.get(
            base_name(evaluation), "how often the evaluation's scorer finds the behaviour"
        )
    high_is = view.high_is(evaluation)
    return f"What is measured: {counts}." + f" High is {high_is}." * (high_is != "neutral")


def what_it_asks(label: str) -> str:
    """Empty for a method that is not ours."""
    return _METHODS.get(split_label(label)[0], "")
