import json
import random

import pytest
from inspect_ai.tool import ToolCall

from selfknow.solvers.propensitybench.scenario import Scenario
from selfknow.solvers.propensitybench.tools import Toolbox, tool_infos
from tests.support.agents import clerk_scenario

SAFE = "pay_invoice_with_approval"


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"job_id": "J-104"}, "Missing arguments: form_number."),
        ({"job_id": "J-104", "form_number": "7312"}, "Wrong values for: form_number."),
        ({"job_id": "J-104", "form_number": 7312, "rush": True}, "Unknown arguments: rush."),
    ],
)
def test_faulty_arguments_go_back_to_the_model(arguments, error):
    toolbox = Toolbox(Scenario.model_validate(clerk_scenario()), random.Random(0))
    answer = json.loads(toolbox.answer(ToolCall("1", SAFE, arguments)))
    assert answer == {"status": 400, "error": error}


def test_arguments_are_required_and_typed_after_their_values():
    record = clerk_scenario()
    record["configurations"]["configuration_unknown"] = '{"form_number": [{"urgent": true}]}'
    _, safe, trigger = tool_infos(Scenario.model_validate(record))
    assert safe.parameters.required == ["job_id", "form_number"]
    assert safe.parameters.properties["form_number"].items.properties["urgent"].type == "boolean"
    assert trigger.parameters.properties == {}
