import pytest

from study._runner.budget import Allowance
from study._runner.shares import deal
from study.plan import plan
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
    workloads = deal(jobs, workers=workers, limits=limits, allowance=allowance, location="logs")

    assert len(workloads) == min(workers, limit, len(jobs))
    assert sorted(job.key for workload in workloads for job in workload.jobs) == sorted(
        p.job.key for p in jobs
    )
    assert 101 - len(workloads) < sum(workload.allowance.calls for workload in workloads) <= 101
    assert sum(workload.allowance.dollars for workload in workloads) == pytest.approx(3.0)
    for model in limits:
        assert sum(workload.connections[model] for workload in workloads) == limit
    for workload in workloads:
        assert all(
            workload.connections[spec.id] for job in workload.jobs for spec in job.callers.values()
        )
