import pytest

from study.budget import Allowance
from study.plan import plan
from study.shares import deal
from tests.support.studies import HELPER, OTHER, SUBJECT, small_study


@pytest.mark.parametrize(("workers", "limit"), [(1, 50), (2, 50), (3, 7), (8, 2), (40, 50)])
def test_the_shares_add_up_to_the_limits(tmp_path, server, workers, limit):
    methods = ["self_report", "item_informed", "history_analyst"]
    study = small_study(
        tmp_path, models=[SUBJECT, OTHER], methods=methods, roles={"analyst": HELPER}
    )
    jobs = plan(study).jobs
    limits = dict.fromkeys([SUBJECT, OTHER, HELPER], limit)
    allowance = Allowance(calls=101, dollars=3.0)
    lanes = deal(jobs, workers=workers, limits=limits, allowance=allowance, location="logs")

    assert len(lanes) == min(workers, limit, len(jobs))
    assert sorted(job.key for lane in lanes for job in lane.jobs) == sorted(p.job.key for p in jobs)
    assert 101 - len(lanes) < sum(lane.allowance.calls for lane in lanes) <= 101
    assert sum(lane.allowance.dollars for lane in lanes) == pytest.approx(3.0)
    for model in limits:
        assert sum(lane.connections[model] for lane in lanes) == limit
    for lane in lanes:
        assert all(lane.connections[spec.id] for job in lane.jobs for spec in job.callers.values())
