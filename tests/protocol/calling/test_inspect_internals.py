"""Each private name of Inspect still does what we use it for."""

import re
import runpy
from pathlib import Path
from pkgutil import resolve_name

import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import includes, match
from inspect_ai.solver import chain, generate, solver, system_message

from protocol.calling import inspect_internals as internals
from protocol.errors import UserError
from selfknow.namesakes import PACKAGES
from tests.support.own import write_task
from tests.support.scripted import run, scripted

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("name", ["solver._chain.unroll", "model.Model._resolve_config"])
def test_a_moved_name_is_one_plain_error_before_any_call(name, monkeypatch):
    monkeypatch.delattr(f"inspect_ai.{name}")
    with pytest.raises(UserError, match=rf"needs .*{name.rpartition('.')[2]}.* constraints\.txt"):
        runpy.run_path(internals.__file__)


def test_no_other_module_reaches_into_inspect():
    private = re.compile(r"inspect_ai(\.\w+)*\._[a-z]|\._resolve_config|api\.generate =")
    users = {
        path.relative_to(ROOT).as_posix()
        for package in (*PACKAGES, "solvers", "scorers")
        for path in (ROOT / package).rglob("*.py")
        if private.search(path.read_text("utf-8"))
    }
    assert users == {"protocol/calling/inspect_internals.py"}


def test_a_run_shows_its_model_and_its_merged_config_and_passes_through_a_replacement(tmp_path):
    model, seen = scripted("yes", config=GenerateConfig(top_p=0.5)), {}

    async def counting(**request):
        seen["prompt"] = request["input"][0].text
        return await original(**request)

    original = internals.replace_generate(model, counting)

    @solver
    def look():
        async def solve(state, generate):
            config = internals.resolved_config(get_model())
            seen.update(active=internals.active_model(), config=(config.top_p, config.max_tokens))
            seen["sample"] = internals.running_sample()
            return await generate(state)

        return solve

    run(Task([Sample("Well?")], solver=look()), model, tmp_path, max_tokens=7)
    assert seen == {"active": model, "config": (0.5, 7), "prompt": "Well?", "sample": ("1", 1)}


def test_a_task_is_found_and_built_from_its_file_and_a_copy_keeps_its_folder(tmp_path):
    file = write_task(tmp_path)
    assert internals.task_names(file) == ["mine"]
    assert internals.task_function("mine", file).__name__ == "mine"
    assert len(internals.create_task("mine", {"each": 3}).dataset) == 15
    copy = internals.TaskCopy(internals.create_task("mine", {}, file))
    copy.__task_run_dir__ = "elsewhere"
    assert copy.__task_run_dir__ == str(tmp_path)


def test_a_tasks_parts_are_listed_with_their_names_and_arguments():
    task = Task([Sample("Well?")], scorer=[includes(), match(numeric=True), includes()])
    assert internals.scorer_names(task) == ["includes", "match", "includes1"]
    steps = internals.solver_steps([chain(system_message("Hi."), generate()), print])
    assert list(map(internals.given_arguments, steps)) == [{"template": "Hi."}, {}, None]


def test_an_option_is_read_as_inspect_reads_it():
    assert internals.parse_cli_args(["per-condition=a,b"]) == {"per_condition": ["a", "b"]}


def test_inspect_scans_the_installed_packages_through_our_cache():
    internals.scan_packages_once()
    package = resolve_name("inspect_ai._util.package")
    assert "packages_distributions()" in Path(package.__file__).read_text("utf-8")
    assert package.packages_distributions() is package.packages_distributions()
