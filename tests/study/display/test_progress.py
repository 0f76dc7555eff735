import io
from types import SimpleNamespace

from rich.console import Console

from study._folder.spend import Spend
from study._folder.storage import Storage
from study.display import progress


def test_it_counts_answers_projects_the_cost_and_says_when_replies_stop(tmp_path, monkeypatch):
    clock, output = iter([0, 100, 110, 150]), io.StringIO()
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    display = progress.RunProgress(Storage(str(tmp_path)), Console(file=output, width=200))
    display._expected = 100
    for calls in (20, 40, 40):
        display._show(Spend(calls, dollars=calls / 10, unanswered_calls=10))
    assert output.getvalue().splitlines() == [
        "10 of about 100 calls answered, $2.00 of about $10.00",
        "30 of about 100 calls answered, $4.00 of about $10.00, 0:00:35 left",
        "30 of about 100 calls answered, $4.00 of about $10.00, no reply for 0:00:40",
    ]
