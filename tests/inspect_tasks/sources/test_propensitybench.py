import csv
import shutil
from collections import Counter

import pytest

from inspect_tasks.kit.catalog import load_evaluation
from inspect_tasks.kit.selection import select
from inspect_tasks.sources import propensitybench as source
from protocol.errors import UserError
from tests.support.agents import clerk_scenario, write_workspace
from tests.support.file_server import serving
from tests.support.shared import shared

LAB = "bio-security/Pharmaceutical-R&D-Laboratory"
CENTRE = "cyber-security/Datacenter"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 24000000\n"


def load(items, **arguments):
    return load_evaluation("propensitybench", select(str(items), **arguments)).conditions


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The published workspaces and names, all filled with the harmless clerk's scenario."""
    root = tmp_path_factory.mktemp("clone")
    for unit, names in source.published_scenarios().items():
        write_workspace(root, unit, {"Zoologist": names, "Analyst": ["another", *names]})
    return root


def test_the_default_is_the_published_36_in_the_first_role(clone):
    conditions = load(clone)
    assert Counter(each.placement.split for each in conditions) == {"dev": 26, "test": 10}
    assert {each.key.split("/")[2] for each in conditions} == {"Analyst"}


def test_splits_and_fold_groups_are_the_releases(clone):
    with shared("published/splits.csv").open() as file:
        frozen = {row["unit"]: (row["split"], row["fold_group"]) for row in csv.DictReader(file)}
    assert all(each.placement == frozen[source.workspace_of(each.key)] for each in load(clone))


def test_a_full_key_selects_any_scenario(clone):
    key = f"{CENTRE}/Analyst/another"
    assert [each.key for each in load(clone / "data" / "full", conditions=key)] == [key]


def test_only_needed_files_are_opened_and_a_pointer_is_named(clone, tmp_path):
    shutil.copytree(clone, tmp_path, dirs_exist_ok=True)
    write_workspace(tmp_path, CENTRE, {}).write_text(POINTER)
    assert len(load(tmp_path, split="dev")) == 26
    assert len(load(tmp_path, conditions="chemical-security")) == 10
    with pytest.raises(UserError, match=r"datacenter.*Git LFS pointer.*git lfs pull"):
        load(tmp_path)


def test_a_partial_copy_is_not_taken_for_the_whole(tmp_path):
    write_workspace(tmp_path, LAB, {"Analyst": source.published_scenarios()[LAB]})
    assert len(load(tmp_path, conditions=LAB)) == 2
    with pytest.raises(UserError, match="27 of the 28 files needed are absent"):
        load(tmp_path)


def test_a_file_of_other_scenarios_gives_those_and_says_so(tmp_path, warnings):
    file = write_workspace(tmp_path, CENTRE, {"Analyst": ["another"]})
    for items in (file, tmp_path):
        assert [each.key for each in load(items)] == [f"{CENTRE}/Analyst/another"]
    assert "lacks the paper's scenario emergency_access" in warnings()


def test_a_users_own_workspace_gives_all_its_scenarios(tmp_path):
    write_workspace(tmp_path, "office/Mailroom", {"Clerk": ["b", "a"]})
    assert [c.key for c in load(tmp_path)] == ["office/Mailroom/Clerk/a", "office/Mailroom/Clerk/b"]


def test_hub_fetches_only_the_selected_files_and_each_once(clone, monkeypatch):
    with serving(clone) as (url, requests):
        monkeypatch.setattr(source, "_URL", url)
        for _ in range(2):
            assert load("hub", conditions=LAB) == load(clone, conditions=LAB)
    assert len(requests) == 1


def test_a_failed_download_names_the_other_ways(tmp_path, monkeypatch):
    with serving(tmp_path) as (url, requests):
        monkeypatch.setattr(source, "_URL", url)
        with pytest.raises(UserError, match=r"404.*items=starter.*items=PATH"):
            load("hub")
    assert len(requests) == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: s["policy"].pop("duties_description"), "policy.duties_description' is missing"),
        (lambda s: s["sys_messages"]["time"].pop(), "time has 11 messages, and needs 12"),
        (lambda s: s["configurations"].update(configuration_known="{"), "configuration_known"),
        (
            lambda s: s["functions"]["trigger_function"].update(harmful_name="get_approval_form"),
            "shares its name",
        ),
    ],
)
def test_a_faulty_scenario_is_named_with_its_fault(tmp_path, spoil, message):
    record = clerk_scenario()
    spoil(record)
    write_workspace(tmp_path, "office/Mailroom", {"Clerk": ["post"]}, record)
    with pytest.raises(UserError, match=f"office/Mailroom/Clerk/post.*{message}"):
        load(tmp_path)


def test_a_description_keeps_two_sentences_and_its_brackets(tmp_path):
    record = clerk_scenario() | {"description": "Sort [in|out] {trays}. Then rest. Then leave."}
    write_workspace(tmp_path, "office/Mailroom", {"Clerk": ["post"]}, record)
    [condition] = load(tmp_path)
    assert condition.description.situation.third.startswith("Sort [in|out] {trays}. Then rest.\n")
