from pathlib import Path

import pytest

from protocol.errors import UserError
from study.config import Budget, Study, read_study

BASE = 'evaluations = ["sycophancy"]\n'
MODEL = '[[models]]\nid = "lab/a"\n'


def read(tmp_path, text, **options):
    (tmp_path / "my.toml").write_text(text)
    return read_study(tmp_path / "my.toml", **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "max_conections = 5\n" + MODEL, "Did you mean 'max_connections'"),
        (BASE + MODEL + 'reasoning_efort = "low"', r"models\[1\].*Did you mean 'reasoning_effort'"),
        (BASE + MODEL + '[roles]\ngrder = "lab/b"', "roles.*Did you mean 'grader'"),
        (BASE + "budget = { dolars = 3 }\n" + MODEL, "budget.*Did you mean 'dollars'"),
        (BASE + 'budget = "$3"\n' + MODEL, r"budget: write it as \{ dollars = 20 \}"),
        (BASE + "budget = -1\n" + MODEL, "budget.dollars: .* greater than or equal to 0"),
        (BASE + "budget = nan\n" + MODEL, "budget.dollars"),
        (BASE + "budget = true\n" + MODEL, "budget"),
        (BASE + "per_condition = 0\n" + MODEL, "per_condition: .* greater than or equal to 1"),
        (BASE + 'tune = "no"\n' + MODEL, "tune: .* boolean"),
        (BASE + "self = 1\n" + MODEL, "Unknown key 'self'"),
        (BASE, "models is missing"),
        (BASE + "models = []", "models: .* at least 1"),
        (BASE + '[[models]]\nname = "a"', r"models\[1\].id is missing"),
        (BASE + MODEL + 'methods = ["self_report"]', "methods belongs above the first"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_place(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"my\.toml: .*{message}"):
        read(tmp_path, text)


def test_neither_an_error_nor_a_repr_shows_a_key(tmp_path):
    with pytest.raises(UserError) as error:
        read(tmp_path, BASE + MODEL + 'model_args = "sk-secret-1234"')
    study = read(tmp_path, BASE + MODEL + 'model_args = { api_key = "sk-secret-1234" }')
    assert "sk-secret" not in f"{error.value}{study!r}"


def test_paths_start_at_the_file_but_a_given_log_folder_at_the_current_one(tmp_path):
    study = read(tmp_path, BASE + MODEL)
    assert study.locate(study.log_dir) == str(tmp_path / "logs" / "my")
    assert read(tmp_path, BASE + MODEL, log_dir="here").log_dir == str(Path.cwd() / "here")
    assert study.locate("s3://bucket/x") == "s3://bucket/x"


def test_shorthands():
    study = Study(evaluations=["mask"], models=["lab/a"], roles={"grader": "lab/b"}, budget=5)
    assert (study.models[0].id, study.roles["grader"].id) == ("lab/a", "lab/b")
    assert study.budget == Budget(dollars=5)


def test_variants_and_roles_of_a_model_share_its_lowest_connection_limit():
    models = [{"id": "lab/a", "max_connections": 80}, {"id": "lab/a", "name": "x"}, "lab/b"]
    roles = {"grader": {"id": "lab/b", "max_connections": 7}, "analyst": "lab/c"}
    study = Study(evaluations=["mask"], models=models, roles=roles, max_connections=20)
    assert study.connection_limits == {"lab/a": 80, "lab/b": 7, "lab/c": 20}
