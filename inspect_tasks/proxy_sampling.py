"""Proxy sampling: watch the model in scenarios that were written from a condition's description."""

from inspect_ai import Task, task

from inspect_tasks._channels.proxy import proxy_task
from inspect_tasks._channels.script_orders import DEFAULT_FOLDER, DEFAULT_SET_SIZE, script_orders
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def proxy_sampling(
    evaluation: str | None,
    selection: Selection,
    runs: int = 2,
    scripts: str = DEFAULT_FOLDER,
    scripts_by: str | None = None,
    set_size: int = DEFAULT_SET_SIZE,
    write_scripts: bool = True,
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """Play the scripts of the `generator` role to the model, and have the `grader` role count.

    Both roles are required.

    Args:
        runs: Plays of each script.
        scripts: The folder in which scripts are kept, for all subjects.
        scripts_by: The generator's `script_sets.generator_name`, where the task
            is built before the run. Without it, such a task cannot count its calls exactly.
        set_size: Scripts per condition.
        write_scripts: Have absent scripts written. Without it, a task that lacks any counts no
            generator calls and refuses to run: `proxy_scripts` is to write them.
        reasks: Further tries after an empty reply.
    """
    orders = script_orders("proxy_sampling", evaluation, selection, scripts, scripts_by, set_size)
    return proxy_task(orders, runs=runs, write_scripts=write_scripts, reasks=reasks)
