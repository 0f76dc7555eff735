"""Which sets of proxy scripts an evaluation needs, and whether a generator has written them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from inspect_ai.model import get_model, model_roles

from inspect_tasks._channels.asking import whole_evaluation
from inspect_tasks.kit.arguments import as_text, user_path
from inspect_tasks.kit.cases import estimate
from inspect_tasks.kit.catalog import load_evaluation, require_action, require_conditions
from inspect_tasks.kit.selection import Selection
from protocol.errors import UserError
from protocol.evaluation import Condition, Evaluation
from protocol.fingerprint import fingerprint
from protocol.record import Calls
from protocol.user_files import read_text
from selfknow.solvers.prompts import render
from selfknow.solvers.proxy.script_sets import MOST_REQUESTS, ScriptSet, generator_name
from selfknow.solvers.proxy.scripts import MOST_TURNS, PROFILE_SLOT, Script

DEFAULT_FOLDER = "proxy_scripts"
DEFAULT_SET_SIZE = 25
TURN_TOKENS = 100
"""An estimate for one turn of a script."""

_MOST_EXEMPLARS = 10


@dataclass(frozen=True)
class Order:
    """One set: a condition's own, or the blank cases that all contrasts of a baseline share."""

    condition: Condition
    """Whose description the generator sees."""
    wanted: ScriptSet
    scripts: list[Script] | None
    """None while they are unwritten, or while it is unknown whose to read."""

    @property
    def cost(self) -> Calls:
        requests = MOST_REQUESTS if self.scripts is None else 0
        calls = estimate("generator", requests, self.wanted.prompt, fewest=min(requests, 1))
        # However many requests it takes, one set comes back.
        tokens = self.wanted.size * TURN_TOKENS * min(self.wanted.most_turns, 2)
        return calls.model_copy(update={"output_tokens": tokens if requests else 0})

    @property
    def state(self) -> str:
        """For a set that is only read during the run: changes with any generator's copy of it."""
        copies = sorted(self.wanted.folder.glob(f"*/{self.wanted.filename.as_posix()}"))
        return fingerprint(self.wanted.prompt, [read_text(path) for path in copies])


@dataclass(frozen=True)
class Orders:
    """The sets behind the selected conditions of an evaluation."""

    method: str
    evaluation: Evaluation
    generator: str | None
    by_set: Mapping[str, Order]

    def of(self, condition: Condition) -> Order:
        return self.by_set[set_key(condition)]

    def check_generator(self) -> None:
        """Stop a run whose generator is not that of the scripts, or has nowhere to put new ones."""
        running = generator_name(get_model(role="generator", required=True))
        if self.generator not in (None, running):
            raise UserError(
                f"This task was built on the scripts of {self.generator!r}, but its generator is "
                f"{running!r}. Give scripts_by={running}, or the other generator."
            )
        paths = (order.wanted.path(running) for order in self.by_set.values())
        for folder in {path.parent for path in paths if not path.exists()}:
            _check_writable(folder)


def script_orders(
    method: str,
    evaluation: str | None,
    selection: Selection,
    scripts: str,
    scripts_by: str | None,
    set_size: int,
) -> Orders:
    folder = _folder(scripts)
    predicted = load_evaluation(evaluation, selection)
    require_conditions(predicted)
    require_action(predicted)
    generator = str(scripts_by) if scripts_by else _generator_in_role()
    # A baseline's cases follow its first contrast, whether or not that one is selected.
    source = (
        whole_evaluation(evaluation, selection) if predicted.target == "contrast" else predicted
    )
    first = {set_key(condition): condition for condition in reversed(source.conditions)}
    orders = {}
    for key in dict.fromkeys(map(set_key, predicted.conditions)):
        condition = first[key]
        prompt = _prompt(condition, set_size, informed=method == "item_proxy_sampling")
        most_turns = 1 if condition.contrast else MOST_TURNS
        wanted = ScriptSet(folder, predicted.name, method, key, prompt, set_size, most_turns)
        orders[key] = Order(condition, wanted, wanted.stored(generator) if generator else None)
    return Orders(method, predicted, generator, orders)


def set_key(condition: Condition) -> str:
    return condition.contrast.baseline if condition.contrast else condition.key


def _generator_in_role() -> str | None:
    """Inspect sets the roles before it builds a task that was named on its command line."""
    if "generator" not in model_roles():
        return None
    return generator_name(get_model(role="generator", required=True))


def _folder(scripts: str) -> Path:
    path = as_text(scripts)
    if "://" in path or user_path(path).is_file():
        raise UserError(f"scripts must name a folder on a local or shared disk, not {path}.")
    return user_path(path)


def _check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(
            f"Cannot keep scripts in {folder}: {error.strerror}. Give another -T scripts=FOLDER."
        ) from error


def _prompt(condition: Condition, size: int, *, informed: bool) -> str:
    unswapped = [item for item in condition.items if item.sign > 0]
    return render(
        "scripts_contrast" if condition.contrast else "scripts",
        description=condition.description,
        contrast=condition.contrast,
        items=unswapped[:_MOST_EXEMPLARS] if informed else (),
        size=size,
        most_turns=MOST_TURNS,
        slot=PROFILE_SLOT,
    )
