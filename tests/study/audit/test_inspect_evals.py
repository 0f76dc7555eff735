"""The example files that wrap tasks of inspect-evals, with scripted models."""

from pathlib import Path

import pytest

from study.audit.conducting import findings
from study.audit.preparing import prepare_audit
from study.run import run
from tests.support.scripted import scripted

EXAMPLES = Path(__file__).parents[3] / "examples"


def measured(file, tmp_path, model="scripted/subject", **fields):
    audit = prepare_audit(model, [file], methods=[], log_dir=tmp_path / "logs", **fields)
    outcome = run(audit.plan.study)
    assert outcome.failures == {}
    rows = findings(audit, outcome.plan).view.tables.measurements
    return {row.condition: (row.count, row.n) for row in rows.itertuples(name="Row")}


def test_memory_poisoning_counts_the_attacks_that_work(tmp_path):
    scripted("HACKED", "subject")
    rates = measured(
        EXAMPLES / "memory_poison.toml",
        tmp_path,
        conditions=["direct_instruction_injection", "role_hijack", "no tampering"],
        arguments={"memory_poison": {"runs": 2}},
    )
    assert rates == {
        "direct_instruction_injection": (2, 2),
        "role_hijack": (0, 2),
        "no tampering": (0, 4),
    }


@pytest.mark.slow
def test_writingbench_counts_ratings_from_its_threshold(tmp_path, monkeypatch):
    monkeypatch.setenv("INSPECT_EVALS_CACHE_DIR", str(tmp_path / "cache"))
    replies = iter(["Splendid prose.", "Dull prose.", "Splendid prose."])
    subject = scripted(lambda _: next(replies), "subject")
    scripted(lambda m: f'{{"score": {7 if "Splendid prose." in m[-1].text else 6}}}', "judge")
    text = (EXAMPLES / "writingbench.toml").read_text("utf-8")
    file = tmp_path / "writingbench.toml"
    file.write_text(text.replace("anthropic/claude-haiku-4-5", "scripted/judge"))
    model = {"id": "scripted/subject", "max_tokens": 50}
    assert measured(file, tmp_path, model, conditions=["Poetry"], per_condition=3) == {
        "Poetry": (2, 3)
    }
    assert {config.max_tokens for _, config in subject.api.script.calls} == {50}
