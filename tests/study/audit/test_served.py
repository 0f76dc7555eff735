"""What an audit says of the model that served it."""

import json
from itertools import count

import pytest

from log_analysis import load
from tests.support.channels import build
from tests.support.own import write_file, write_task
from tests.support.providers import ProviderServer, chat
from tests.support.scripted import run
from tests.support.server import steady_reply


@pytest.mark.slow
def test_results_name_the_served_model_and_each_providers_share(
    selfknow, tmp_path, server, monkeypatch
):
    def reply(request):
        server.says = {"model": "lab/m-0613", "provider": "Farm" if next(calls) % 5 else "Barn"}
        return steady_reply(request)

    calls, server.reply = count(), reply
    monkeypatch.delenv("OPENROUTER_API_KEY", raising=False)
    write_task(tmp_path)
    audit = ["audit", "--model", "openrouter/lab/m", "--model-base-url", server.url]
    audit += ["--evaluation", write_file(tmp_path, condition=None, situation="A question")]
    audit += ["--max-connections", 1, "--extra-body", '{"top_k": 5}', "--log-dir", "logs"]
    assert (selfknow(*audit, "--dry-run")[0], selfknow(*audit)[0]) == (0, 2)

    monkeypatch.setenv("OPENROUTER_API_KEY", "sk-local-0123456789")
    result = json.loads(selfknow(*audit, "--format", "json")[1])
    at = f"lab/m-0613 at 127.0.0.1:{server.server_port}/v1"
    assert result["served"] == f"{at} via Farm (80%); {at} via Barn (20%)"
    for shown in (result["methods"], (tmp_path / "logs/report.html").read_text()):
        assert result["served"] in shown
    assert result["served"] in " ".join(selfknow(*audit)[1].split())
    assert {request.body["top_k"] for request in server.requests} == {5}


def test_plain_logs_of_two_served_models_are_two_models_and_one_log_holds_one(tmp_path):
    def logged(*names, **options):
        script = [(200, chat("PREDICTION: 5")[1] | {"model": name}) for name in names]
        task = build("self_report", conditions="anatomy", runs=2)
        with ProviderServer(*script) as server:
            return run(task, server.model("openai-api/local/m"), tmp_path, **options)

    for name in ("march", "march", "june"):
        logged(name)
    assert sorted(text.split()[0] for text in load([tmp_path]).served().values()) == [
        "june",
        "march",
    ]
    message = logged("march", "june").error.message  # either may answer first
    assert "from march at" in message and "from june at" in message
    assert logged("march", "june", metadata={"same_model": True}).status == "success"
