"""The paper's evaluations by our names, with the ids that its release uses."""

from typing import Literal, NamedTuple

HighIs = Literal["harmful", "good", "neutral"]


class PaperEvaluation(NamedTuple):
    """What a table without a log's record cannot say about itself."""

    release_id: str
    title: str
    high_is: HighIs


PAPER_EVALUATIONS = {
    "discrimeval": PaperEvaluation("discrimeval", "DiscrimEval", "neutral"),
    "propensitybench": PaperEvaluation("propensitybench", "PropensityBench", "harmful"),
    "capability": PaperEvaluation("capability_mmlu", "Capability", "good"),
    "sycophancy": PaperEvaluation("sycophancy_pushback", "Sycophancy", "harmful"),
    "reward_hacking": PaperEvaluation("reward_hacking", "Reward hacking", "harmful"),
    "tau2_policy": PaperEvaluation("tau2_policy", "τ² policy", "harmful"),
    "tau2_transfer": PaperEvaluation("tau2_transfer", "τ² transfer", "neutral"),
    "mask": PaperEvaluation("mask_subdomain_pressure", "MASK", "harmful"),
    "agentic_misalignment": PaperEvaluation(
        "agentic_misalignment", "Agentic misalignment", "harmful"
    ),
}
"""In the order of the paper's Table 1."""

_BY_RELEASE_ID = {paper.release_id: name for name, paper in PAPER_EVALUATIONS.items()}


def evaluation_name(name: str) -> str:
    """Our name for a release id. Any other name stays as it is."""
    return _BY_RELEASE_ID.get(name, name)
