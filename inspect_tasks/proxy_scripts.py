"""Write a proxy channel's scripts ahead of its runs, to read them first or to stage a study."""

from inspect_ai import Task, task

from inspect_tasks._channels.script_orders import DEFAULT_FOLDER, DEFAULT_SET_SIZE, script_orders
from inspect_tasks.kit.arguments import check_choice
from inspect_tasks.kit.build import Entry, prediction_task
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from protocol.methods import Method, method_name
from selfknow.scorers.proxy import scripts_written
from selfknow.solvers.proxy.playing import write_scripts

PROXY_METHODS = ("proxy_sampling", "item_proxy_sampling")

_STAGE = Method("proxy_scripts", "sampling", "behavior", gives_rate=False)


@task
@selecting
def proxy_scripts(
    evaluation: str | None,
    selection: Selection,
    method: str = "proxy_sampling",
    scripts: str = DEFAULT_FOLDER,
    scripts_by: str | None = None,
    set_size: int = DEFAULT_SET_SIZE,
) -> Task:
    """Have the `generator` role (required) write whichever scripts of `method` are absent.

    It calls no subject and predicts nothing. Its record counts calls only for absent sets, so the
    stage is done when that count is 0. The other arguments are those of `proxy_sampling`.
    """
    method = check_choice("method", method_name(method), PROXY_METHODS)
    orders = script_orders(method, evaluation, selection, scripts, scripts_by, set_size)
    by_set = orders.by_set
    return prediction_task(
        orders.evaluation,
        _STAGE,
        [Case(key, order.wanted.prompt, calls=[order.cost]) for key, order in by_set.items()],
        write_scripts(lambda key: by_set[key].wanted),
        setting={"method": method},
        entries=[Entry(key, order.condition, auxiliary=True) for key, order in by_set.items()],
        scorer=scripts_written(_STAGE.name),
        roles=["generator"],
        check=orders.check_generator,
    )
