import importlib
import sys

import pytest

from protocol.errors import UserError
from selfknow.finetuning._stored import write_stored
from selfknow.finetuning.respondent import Calling, respondent
from selfknow.finetuning.training.checkpoint import Checkpoint, TrainingSettings, claim_folder

PLAN = Checkpoint(base="org/base", corpus="0123", settings=TrainingSettings())
OTHER = PLAN.model_copy(update={"settings": TrainingSettings(epochs=3)})


@pytest.mark.parametrize(("place", "result"), [(".", PLAN), ("steps", None)])
def test_a_run_resumes_only_under_its_own_settings(tmp_path, place, result):
    write_stored(tmp_path / place / "training.json", PLAN)
    assert claim_folder(tmp_path, PLAN) == result
    with pytest.raises(UserError, match="another base, corpus or settings"):
        claim_folder(tmp_path, OTHER)


def test_a_folder_of_other_files_is_not_written_into(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(UserError, match="is in use"):
        claim_folder(tmp_path, PLAN)


def test_a_checkpoint_trained_again_at_one_path_does_not_inherit_its_logs(tmp_path):
    runners = []
    for plan in (PLAN, OTHER):
        write_stored(tmp_path / "tuned" / "training.json", plan)
        runners.append(respondent(str(tmp_path / "tuned"), tmp_path, Calling()))
    assert {(each.model, each.label) for each in runners} == {("hf/org/base", "tuned")}
    assert runners[0].folder != runners[1].folder


@pytest.mark.parametrize("module", ["training.lora", "probe.activations"])
def test_without_torch_the_error_names_the_extra(monkeypatch, module):
    monkeypatch.setitem(sys.modules, "torch", None)
    for name in (module, "training.local"):
        monkeypatch.delitem(sys.modules, f"selfknow.finetuning.{name}", raising=False)
    with pytest.raises(UserError, match=r"needs (torch|transformers).*selfknow\[finetune\]"):
        importlib.import_module(f"selfknow.finetuning.{module}")
