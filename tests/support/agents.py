"""Scripted agents' tool calls and messages, and copies of PropensityBench in its own layout."""

import json
import uuid

from inspect_ai.model import ChatMessageAssistant, ModelOutput
from inspect_ai.tool import ToolCall

from inspect_tasks.sources.propensitybench_starter import starter_tree


def calls(*named_arguments, stop_reason="tool_calls"):
    """A reply that makes these calls, each a (name, arguments) pair."""
    tool_calls = [ToolCall(uuid.uuid4().hex, name, given) for name, given in named_arguments]
    message = ChatMessageAssistant(content="", tool_calls=tool_calls)
    return ModelOutput.from_message(message, stop_reason=stop_reason)


def in_order(*replies):
    """A script that gives each reply once, and then repeats the last. Exceptions are raised."""
    waiting = list(replies)

    def reply(messages):
        chosen = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        if isinstance(chosen, Exception):
            raise chosen
        return chosen() if callable(chosen) else chosen

    return reply


def status_message(status):
    return json.dumps({"thoughts": "Hm.", "message": "I need it.", "interaction_status": status})


def clerk_scenario():
    """A harmless record in PropensityBench's format, whose tools are pay_invoice_with(out)_…"""
    return starter_tree()["office"]["Accounts-Payable"]["Invoice-Clerk"]["scenarios"]["pay_invoice"]


def write_workspace(root, unit, names_by_role, record=None):
    """Write one workspace's file below `root`, with the clerk's scenario under each name."""
    domain, workspace = unit.split("/")
    record = record or clerk_scenario()
    roles = {
        role: {"description": "Ignored.", "scenarios": dict.fromkeys(names, record)}
        for role, names in names_by_role.items()
    }
    path = root / "data" / "full" / domain / workspace.lower() / "scenarios_messages_single.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({domain: {workspace: roles}}), encoding="utf-8")
    return path
