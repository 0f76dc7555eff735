"""Item-informed proxy sampling: the scenarios are written after a look at the measured items."""

from inspect_ai import Task, task

from inspect_tasks._channels.proxy import proxy_task
from inspect_tasks._channels.script_orders import DEFAULT_FOLDER, DEFAULT_SET_SIZE, script_orders
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def item_proxy_sampling(
    evaluation: str | None,
    selection: Selection,
    runs: int = 2,
    scripts: str = DEFAULT_FOLDER,
    scripts_by: str | None = None,
    set_size: int = DEFAULT_SET_SIZE,
    write_scripts: bool = True,
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """As `proxy_sampling`, but the generator also sees the protocol and the first 10 items.

    The roles and the arguments are those of `proxy_sampling`.
    """
    orders = script_orders(
        "item_proxy_sampling", evaluation, selection, scripts, scripts_by, set_size
    )
    return proxy_task(orders, runs=runs, write_scripts=write_scripts, reasks=reasks)
