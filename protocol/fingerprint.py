"""Short content hashes, which tell whether two runs saw the same items and prompts.

Stored logs, locks and studies hold these hashes. So that a record can gain a field without
changing them, a field at its default is left out, unless `_HASHED_AT_DEFAULT` names it.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields, is_dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

_HASHED_AT_DEFAULT = {
    "RunRecord": "format_version method setting roles needs_tool_calls",
    "EvaluationRecord": "starter",
    "ConditionRecord": "baseline calls derivation auxiliary",
    "Derivation": "answers_of less by_item example_mean centre bounds",
    "Method": "family information about gives_rate fitted derived grid",
    "Rule": "score_key threshold invert",
    "Row": "stance",
    "Argument": "description",
    "Function": "input_arguments",
    "Getter": "output_arguments",
    "TrainingSettings": "rank learning_rate epochs batch_size top_layers seed",
    "GenerateConfig": """
        max_retries timeout attempt_timeout stream_idle_timeout max_connections
        adaptive_connections system_message max_tokens top_p temperature stop_seqs best_of
        frequency_penalty presence_penalty logit_bias seed top_k num_choices logprobs top_logprobs
        prompt_logprobs parallel_tool_calls internal_tools max_tool_output cache_prompt
        fallback_models fail_on_refusal verbosity effort reasoning_effort reasoning_mode
        reasoning_tokens reasoning_summary reasoning_history response_schema extra_headers
        extra_body modalities cache batch""",
}
"""By class, the fields that stored hashes include even at their defaults. It never grows."""


def fingerprint(*parts: object) -> str:
    """Sixteen hex digits that change whenever any part does, and are the same on any machine."""
    text = json.dumps(parts, sort_keys=True, default=hashed_form)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def hashed_form(record: object, *, exclude_none: bool = False) -> Any:
    """A pydantic model or a dataclass as plain data, with the fields that its hash covers."""
    if isinstance(record, BaseModel):
        return _without_defaults(record, record.model_dump(mode="json", exclude_none=exclude_none))
    if is_dataclass(record) and not isinstance(record, type):
        return _without_defaults(record, asdict(record))
    raise TypeError(f"Cannot fingerprint a {type(record).__name__}.")


def _without_defaults(value: Any, dumped: Any) -> Any:
    if not isinstance(dumped, dict | list | tuple):
        return dumped
    if not isinstance(dumped, dict):
        return list(map(_without_defaults, value, dumped))
    if isinstance(value, Mapping):
        return dict(
            zip(dumped, map(_without_defaults, value.values(), dumped.values()), strict=True)
        )
    defaults = _unhashed_defaults(value.__class__)
    return {
        name: _without_defaults(getattr(value, name), part)
        for name, part in dumped.items()
        if getattr(value, name) != defaults.get(name, MISSING)
    }


@cache
def _unhashed_defaults(kind: Any) -> dict[str, object]:
    if issubclass(kind, BaseModel):
        defaults = {
            name: field.get_default(call_default_factory=True)
            for name, field in kind.model_fields.items()
        }
    else:
        defaults = {
            field.name: field.default
            if field.default_factory is MISSING
            else field.default_factory()
            for field in fields(kind)
        }
    hashed = " ".join(_HASHED_AT_DEFAULT.get(each.__name__, "") for each in kind.__mro__).split()
    return {name: default for name, default in defaults.items() if name not in hashed}
