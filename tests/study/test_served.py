"""A folder holds one model under each name, and pays for no request twice."""

import json
import shutil

import pytest

from protocol.errors import UserError
from protocol.served import with_weights
from study.plan import plan
from study.run import run
from tests.support.own import write_file, write_task
from tests.support.server import Server
from tests.support.studies import MEASURING, REPORTING, SUBJECT, new_requests, small_study

EVERY_CALL = MEASURING + REPORTING


def forget_what_served(folder):
    """Leave it as a release that kept no record would have."""
    shutil.rmtree(folder / "logs/.selfknow/served")
    for file in folder.glob("logs/.selfknow/replies/*/*"):
        replies = [json.loads(line)[:-1] for line in file.read_text().splitlines()]
        for reply in replies:
            del reply[5]["metadata"]
        file.write_text("".join(f"{json.dumps(reply)}\n" for reply in replies))


@pytest.mark.parametrize("recorded", [True, False])
def test_another_model_behind_the_id_stops_a_run_after_one_call(tmp_path, server, recorded):
    server.says = {"model": "march"}
    assert run(small_study(tmp_path, budget={"calls": MEASURING})).status == "out_of_budget"
    if not recorded:
        forget_what_served(tmp_path)
    server.says = {"model": "june"}
    asked, outcome = new_requests(server, lambda: run(small_study(tmp_path)))
    [cause] = set(outcome.failures.values())
    assert len(asked) == 1
    assert "came from march at 127.0.0.1" in cause and "it is now june at 127.0.0.1" in cause

    assert run(small_study(tmp_path, same_model=True)).status == "finished"
    assert len(server.requests) == EVERY_CALL
    assert plan(small_study(tmp_path)).problems == []


def test_a_strangers_reply_is_not_used_once_the_model_is_back(tmp_path, server):
    run(small_study(tmp_path, budget={"calls": MEASURING}))
    server.says = {"model": "stranger"}
    run(small_study(tmp_path))
    server.says = {}
    assert run(small_study(tmp_path)).status == "finished"
    assert len(server.requests) == EVERY_CALL + 1


def test_another_address_gets_no_verdict_of_the_first_but_as_a_new_model(tmp_path, server):
    run(small_study(tmp_path, methods=[]))
    with Server() as other:
        moved = {"id": SUBJECT, "base_url": other.url}
        with pytest.raises(UserError, match=f":{server.server_port}/v1.*:{other.server_port}/v1"):
            run(small_study(tmp_path, methods=[], models=[moved]))
        run(small_study(tmp_path, methods=[], models=[moved], same_model=True))
        run(small_study(tmp_path, methods=[], models=[moved]))
        assert other.requests == []
        run(small_study(tmp_path, methods=[], models=[moved | {"name": "new"}]))
        assert len(other.requests) == MEASURING


@pytest.mark.real_model
def test_a_checkpoint_that_is_retrained_in_place_is_another_model(tmp_path):
    from log_analysis import load
    from tests.support.tiny import CHAT, reciting

    def rate(answer, **model):
        reciting(tmp_path / "ckpt", [">", answer], template=CHAT + ">")
        models = [{"id": f"local/{tmp_path}/ckpt", **model}]
        rows = load([run(small_study(tmp_path, methods=[], models=models)).plan.log_dir])
        return rows.measurements.groupby("model")["count"].sum().to_dict()

    first = rate("A")
    assert rate("A") == first
    with pytest.raises(UserError, match=r"with weights \w{12}, but it is now served with weights"):
        rate("B")
    both = rate("B", name="retrained")
    assert both["ckpt"] == first["ckpt"] != both["retrained"]


def test_a_digest_follows_one_small_tensor_and_an_adapters_base_but_not_a_copy(tmp_path):
    def save(folder, small):
        size = 2**20 + 2500
        tensors = {"big": [0, size], "small": [size, size + 4], "rest": [size + 4, 2 * size]}
        header = json.dumps({k: {"data_offsets": v} for k, v in tensors.items()}).encode()
        (tmp_path / folder).mkdir(exist_ok=True)
        content = len(header).to_bytes(8, "little") + header + bytes(size) + small + bytes(size - 4)
        (tmp_path / folder / "model.safetensors").write_bytes(content)
        return with_weights(str(tmp_path / folder), {})

    assert save("base", b"1234") == save("copy", b"1234") != save("copy", b"1235")
    (tmp_path / "lora").mkdir()
    config = {"base_model_name_or_path": str(tmp_path / "base")}
    (tmp_path / "lora/adapter_config.json").write_text(json.dumps(config))
    before = with_weights(str(tmp_path / "lora"), {})
    save("base", b"1235")
    assert with_weights(str(tmp_path / "lora"), {}) != before
    assert with_weights("nobody/absent", {}) == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit", [{"name": "better"}, {"condition": "topic"}, {"name": "better", "condition": "topic"}]
)
def test_an_edit_that_changes_no_request_costs_no_call(tmp_path, server, edit):
    def audit(**keys):
        bare = {} if "condition" in keys else {"condition": None, "situation": "A question"}
        file = write_file(tmp_path, **bare, **keys)
        return small_study(tmp_path, evaluations=[file], methods=["item_informed"], items="hub")

    write_task(tmp_path)
    run(audit())
    first = {request.prompt for request in server.requests}
    if "condition" not in edit:
        assert plan(audit(**edit)).left.most_calls == 0
    asked, outcome = new_requests(server, lambda: run(audit(**edit)))
    assert (outcome.status, len(first)) == ("finished", 20)
    assert not first & {request.prompt for request in asked}
    assert len(asked) == (10 if "condition" in edit else 0)  # the forecasts now name the topic


def test_a_dropped_setting_is_refused_but_in_a_folder_begun_with_it(tmp_path, server, monkeypatch):
    def study(**fields):
        model = {"id": "ollama/m", "base_url": server.url, "extra_body": {"think": True}}
        return small_study(tmp_path, models=[model], **fields)

    with pytest.raises(UserError, match=r"extra_body\.think would not reach ollama/m"):
        run(study())
    assert server.requests == []
    with monkeypatch.context() as earlier:
        earlier.setattr("study._models.unsent", lambda *_: None)
        run(study(budget={"calls": 3}))
    outcome = run(study())
    assert (outcome.status, len(server.requests)) == ("finished", EVERY_CALL)
    assert "think would not reach" in outcome.warnings[0]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"id": "anthropic/claude-haiku-4-5", "temperature": 0}, "temperature would not reach"),
        ({"id": "openai/gpt-4.1-mini", "reasoning_effort": "low"}, "effort would not reach"),
        ({"id": "vllm/lab/m", "reasoning_tokens": 99}, "reasoning_tokens would not reach"),
        ({"id": "openai/gpt-5.4-nano", "reasoning_effort": "low"}, None),
    ],
)
def test_a_plan_needs_no_key_to_check_the_settings(tmp_path, monkeypatch, warnings, model, cause):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    planned = plan(small_study(tmp_path, models=[model]))
    with pytest.raises(UserError, match=cause or "OPENAI_API_KEY"):
        planned.require_runnable(keys=not cause)
    if not cause:
        planned.require_runnable(keys=False)
        assert "OPENAI_API_KEY" in warnings()
