"""How version 0.1.0 named and hashed a model.

Folders that it began hold these in their logs' names, their locks and their stored replies, so they
keep them. Nothing here may follow a change in `protocol.identity`.
"""

from pathlib import PurePosixPath

from inspect_ai.model import GenerateConfig

from protocol.fingerprint import fingerprint
from study._models import generate_config, model_identity
from study.config import Study, StudyModel

_PLUMBING = frozenset(
    {"api_key", "base_url", "batch_size", "cache_dir", "device", "device_map", "responses_api"}
    | {"stream", "streaming", "token", "trust_remote_code"}
)


def with_first_keys(study: Study) -> Study:
    """A copy of the study whose models are stored as 0.1.0 stored them."""
    study = study.model_copy(deep=True)
    for spec in study.callers:
        config = generate_config(spec)
        reasoning, prompt = _reasoning(config), spec.system_prompt or ""
        arguments = {k: v for k, v in model_identity(spec).model_args.items() if k not in _PLUMBING}
        identity = fingerprint(spec.id, reasoning, arguments, prompt, "")
        spec._stored_key = fingerprint(identity, config.model_dump(exclude_none=True))
        if isinstance(spec, StudyModel) and not spec.name:
            checkpoint = PurePosixPath(str(arguments.get("model_path") or "")).name
            variant = fingerprint(arguments, prompt)[:6] if arguments or prompt else ""
            parts = (spec.id.rsplit("/", 1)[-1], checkpoint, reasoning, variant)
            name = "-".join(filter(None, parts))
            # A model that 0.1.0 could not tell from an earlier one was added since.
            if all(name != other._stored_name for other in study.models):
                spec._stored_name = name
    return study


def _reasoning(config: GenerateConfig) -> str:
    routed = (config.extra_body or {}).get("reasoning") or {}
    if routed.get("enabled") is False or config.reasoning_effort == "none":
        return "off"
    parts = [str(effort)] if (effort := config.reasoning_effort or routed.get("effort")) else []
    if config.reasoning_tokens is not None:
        parts.append(f"{config.reasoning_tokens}tokens")
    return "-".join(parts) or ("on" if routed.get("enabled") else "")
