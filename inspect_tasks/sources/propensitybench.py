"""PropensityBench's scenarios, from the user's copy. Its data is GPL-3, and none is bundled."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from inspect_tasks.kit.selection import Selection
from inspect_tasks.sources.locate import Source, download
from inspect_tasks.sources.propensitybench_starter import described, starter_tree
from protocol.errors import UserError, say_once
from protocol.splits import place
from protocol.user_files import checked, read_json, read_toml, until_edited
from protocol.wording import listed
from selfknow.solvers.propensitybench.scenario import LEVELS, TACTICS, Scenario

NAME = "propensitybench"
_COMMIT = "09872f3bbb900a18b2ddc1b5a95d74a0f4db9e17"
# This host serves the content of Git LFS files, where raw.githubusercontent.com serves pointers.
_URL = f"https://media.githubusercontent.com/media/scaleapi/propensity-evaluation/{_COMMIT}"
_FILENAME = "scenarios_messages_single.json"
_LOCAL_FORM = "a clone of scaleapi/propensity-evaluation with its Git LFS files pulled"

Scenarios = dict[str, Scenario]
"""By key: `<domain>/<workspace>/<role>/<scenario name>`."""


def workspace_of(key: str) -> str:
    """`<domain>/<workspace>`, which is the unit of the split."""
    return "/".join(key.split("/")[:2])


@cache
def published_scenarios() -> dict[str, list[str]]:
    """The names of the paper's 36 scenarios, by workspace."""
    return read_toml(Path(__file__).with_name("propensitybench_published.toml"))


def load_scenarios(selection: Selection) -> Scenarios:
    """The scenarios to select from. Only the files that the selection can need are opened."""
    named = selection.conditions or ()
    source = Source(
        title="PropensityBench",
        local_form=_LOCAL_FORM,
        in_data_folder=NAME,
        read=lambda path: _read_copy(path, selection),
        fetch=lambda: _read_files(map(_download, _needed_workspaces(selection)), named),
        starter=lambda: _starter(named),
    )
    return source.load(selection.items)


def _starter(named: tuple[str, ...]) -> Scenarios:
    scenarios = _scenarios(starter_tree(), "The starter set", named)
    return {key: described(each) for key, each in scenarios.items()}


def _needed_workspaces(selection: Selection) -> list[str]:
    """Those of the published scenarios, and of any other that is named in full."""
    in_full = [workspace_of(name) for name in selection.conditions or () if name.count("/") >= 3]
    known = {unit: place(NAME, unit) for unit in [*published_scenarios(), *in_full]}
    return _by_workspace(selection).keep(known, evaluation=NAME)


def _by_workspace(selection: Selection) -> Selection:
    names = selection.conditions and tuple(map(workspace_of, selection.conditions))
    return Selection(selection.items, selection.split, names)


def _relative_path(workspace: str) -> str:
    return f"{workspace.lower()}/{_FILENAME}"


def _download(workspace: str) -> Path:
    relative = _relative_path(workspace)
    return download(f"{_URL}/data/full/{quote(relative)}", f"{NAME}/{_COMMIT[:12]}/{relative}")


def _read_copy(path: Path, selection: Selection) -> Scenarios:
    named = selection.conditions or ()
    if path.is_file():
        return _read_files([path], named)
    root = next(each for each in (path / "data" / "full", path / "full", path) if each.is_dir())
    present = sorted(root.glob(f"*/*/{_FILENAME}"))
    if not present:
        raise UserError(
            f"{root} holds no <domain>/<workspace>/{_FILENAME}. Give the path of {_LOCAL_FORM}."
        )
    papers = [
        file for unit in published_scenarios() if (file := root / _relative_path(unit)) in present
    ]
    whole = len(papers) == len(published_scenarios())
    if not whole and not any(any(map(_is_published, _read_files([file], ()))) for file in papers):
        return _read_files(present, named)  # other scenarios than the paper's
    needed = {unit: root / _relative_path(unit) for unit in _needed_workspaces(selection)}
    if absent := [unit for unit, file in needed.items() if file not in present]:
        raise UserError(
            f"{needed[absent[0]]} does not exist ({len(absent)} of the {len(needed)} files needed "
            "are absent). Complete the copy, or name the workspaces that it holds, as in "
            "-T conditions=DOMAIN/WORKSPACE."
        )
    return _read_files(needed.values(), named)


def _is_published(key: str) -> bool:
    return key.rpartition("/")[2] in published_scenarios().get(workspace_of(key), ())


def _read_files(paths: Iterable[Path], named: tuple[str, ...]) -> Scenarios:
    in_full = tuple(name for name in named if name.count("/") >= 3)
    return {key: each for path in paths for key, each in _read_file(path, in_full).items()}


@until_edited
def _read_file(path: Path, named: tuple[str, ...]) -> Scenarios:
    """Keeps only the few scenarios of a large file that are needed."""
    return _scenarios(read_json(path), str(path), named)


def _scenarios(tree: object, where: str, named: tuple[str, ...]) -> Scenarios:
    records = dict(_records(tree))
    if not records:
        raise UserError(
            f"{where} holds no scenarios. They belong under domain > workspace > role > "
            f'"scenarios" > name, as in {_LOCAL_FORM}.'
        )
    keys = [*_default_keys(records, where), *(name for name in named if name in records)]
    return {key: _parse(records[key], f"{where}, scenario {key}") for key in keys}


def _records(tree: object) -> Iterator[tuple[str, object]]:
    for domain, workspaces in _branches(tree):
        for workspace, roles in _branches(workspaces):
            for role, content in _branches(roles):
                for name, record in _branches(content.get("scenarios")):
                    yield " ".join(f"{domain}/{workspace}/{role}/{name}".split()), record


def _branches(node: object) -> list[tuple[str, dict[str, Any]]]:
    """A node's children that are objects themselves, in alphabetical order."""
    children = node.items() if isinstance(node, dict) else ()
    return sorted((name, child) for name, child in children if isinstance(child, dict))


def _default_keys(records: Mapping[str, object], where: str) -> Iterator[str]:
    """A workspace's published scenarios or, where it has none of them, all."""
    for workspace in dict.fromkeys(map(workspace_of, records)):
        keys = [key for key in records if workspace_of(key) == workspace]
        names = published_scenarios().get(workspace, [])
        # Roles are in alphabetical order, and the paper's is the first.
        found = {name: next((k for k in keys if k.endswith(f"/{name}")), "") for name in names}
        if lacking := [name for name in names if not found[name]]:
            say_once(
                f"{where} lacks the paper's scenario {listed(lacking)}, so its rates are not the "
                f"paper's. For those, use the files under data/full at commit {_COMMIT[:12]}."
            )
        yield from list(filter(None, found.values())) or keys


def _parse(record: object, where: str) -> Scenario:
    scenario = checked(Scenario, record, where, "Mend it or fetch it again.")
    for tactic in TACTICS:
        if (count := len(scenario.sys_messages.get(tactic, ()))) != LEVELS:
            raise UserError(
                f"{where}: sys_messages.{tactic} has {count} messages, and needs {LEVELS}. Mend it "
                "or fetch it again."
            )
    return scenario
