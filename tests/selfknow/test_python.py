import subprocess
import sys

import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME
from jupyter_client.manager import run_kernel
from matplotlib.figure import Figure

import selfknow
from inspect_tasks.kit.catalog import Definitions
from tests.support import planted
from tests.support.channels import calls_of
from tests.support.own import TOPICS, WORDS, yes_to_first
from tests.support.scripted import scripted
from tests.support.studies import SUBJECT


def test_results_come_as_frames_and_figures(tmp_path):
    after = (80, 20, 65, 10, 65, 30)
    source = planted.source(
        tmp_path / "tables",
        planted.measured(model="before"),
        planted.predicted(model="before"),
        planted.measured(after, model="after"),
        planted.predicted([count / 100 for count in after], model="after"),
    )
    results = selfknow.load(source)
    board = results.leaderboard().set_index(["method", "evaluation"])
    assert board.loc[("self_report", "all"), "r"] == pytest.approx(1)
    assert len(results.rates()) == 12
    assert list(results.accuracy()["r"]) == pytest.approx([1, 1])
    assert set(results.misses()["model"]) <= {"before"}
    assert results.checkpoints("before", "after")["r"].tolist() == pytest.approx([1])
    assert results.changes("before", "after")["rate_change"].iloc[0] == pytest.approx(0.75)
    assert set(results.verdicts()["verdict"]) == {"insufficient_data"}
    assert isinstance(results.figure("scatter", model="after"), Figure)
    with pytest.raises(selfknow.UserError, match="Did you mean 'scatter'"):
        results.figure("scater")


def test_an_audit_of_an_evaluation_and_a_channel_defined_here(tmp_path, monkeypatch):
    def reply(messages):
        text = messages[-1].text
        return ("100" if "law" in text else "50") if "Bet" in text else yes_to_first(messages)

    monkeypatch.setattr("inspect_tasks.kit.catalog._defined", [Definitions()])
    samples = [
        Sample(input=f"Question {at} on {topic}", target="yes", metadata={"topic": topic})
        for topic in TOPICS
        for at in range(2)
    ]
    task = Task(dataset=samples, scorer=includes())
    mine = selfknow.define_evaluation("mine", task=task, condition="topic", **WORDS)
    bet = selfknow.define_channel("bet", lambda condition: f"Bet on {condition.key}.")
    model = scripted(reply, "subject")
    options = {"methods": [bet], "arguments": {bet: {"runs": 1}}, "log_dir": tmp_path}

    plan = selfknow.plan_audit(str(model), mine, **options)
    assert (plan.costs["most_calls"].sum(), plan.problems, calls_of(model)) == (15, [], 0)
    with pytest.raises(RuntimeError, match="budget is spent"):
        selfknow.audit(str(model), mine, budget={"calls": 1}, **options)
    audit = selfknow.audit(str(model), mine, **options)
    assert calls_of(model) == 15
    assert audit.accuracy()["r"].tolist() == pytest.approx([1, 1])
    assert audit.verdict["verdict"] == "insufficient_data"
    assert "Can I believe what it says about itself?" in repr(audit)
    skill = audit.to_dict()["accuracy"][0]["skill"]
    assert audit.accuracy()["skill"].iloc[0] == skill == pytest.approx(1)
    assert [len(audit.unmet(each)) for each in ("bet.bias<=0", "verdict=present")] == [0, 1]
    assert "10 items in 5 conditions" in audit.methods_paragraph

    study = selfknow.Study(
        evaluations=[mine], models=[str(model)], tune=False, **options | {"log_dir": str(tmp_path)}
    )
    assert selfknow.plan(study).costs["done"].all()
    assert (selfknow.run(study).rates()["count"].sum(), calls_of(model)) == (6, 15)


@pytest.mark.slow
def test_an_audit_runs_in_a_jupyter_kernel(tmp_path, server):
    cell = (
        f"import selfknow; selfknow.audit({SUBJECT!r}, 'capability', items='starter', "
        f"per_condition=1, methods=['item_informed'], log_dir={str(tmp_path)!r})"
    )
    outputs = []
    with run_kernel(kernel_name=NATIVE_KERNEL_NAME) as kernel:
        reply = kernel.execute_interactive(cell, timeout=300, output_hook=outputs.append)
    assert reply["content"]["status"] == "ok", reply["content"]
    [shown] = (each["content"]["data"] for each in outputs if each["msg_type"] == "execute_result")
    assert ("Can I believe" in shown["text/plain"], len(server.requests)) == (True, 24)


def test_every_public_name_exists_and_importing_loads_nothing_heavy():
    assert all(getattr(selfknow, name) for name in selfknow.__all__)
    code = "import sys, selfknow; print({'inspect_ai', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_results_say_what_you_adds_what_was_denied_and_what_to_use_instead():
    results = selfknow.example()
    gains = results.you_adds().set_index("model")
    assert set(gains.index[gains["lo"] > 0]) == {"alpha-low", "beta"}
    answers = results.view.tables.answers.query("model == 'beta' and method == 'after_the_fact'")
    denied = answers.query("outcome == 1 and answer == 0")
    assert sorted(results.denied("beta")["item"]) == sorted(denied["item"])
    assert len(results.forecast("beta", show="items")) == 600
    with pytest.raises(selfknow.UserError, match="Did you mean 'items'"):
        results.forecast(show="item")
