import numpy as np
import pandas as pd
import pytest

from protocol.errors import UserError
from tests.support.finetuning import selfknow, values

GAIN = "finetune gain --base base --tuned tuned --format json"


def write_study(folder, rates, reports):
    def rows(by_model, column):
        frame = pd.DataFrame(by_model).rename(index="c{}".format).rename_axis("condition")
        long = frame.melt(var_name="model", value_name=column, ignore_index=False)
        return long.assign(evaluation="mine")

    counts = {model: np.round(1000 * each).astype(int) for model, each in rates.items()}
    rows(counts, "count").assign(n=1000, split="dev").to_csv(folder / "measurements.csv")
    rows(reports, "prediction").assign(method="self_report").to_csv(folder / "predictions.csv")
    (folder / "models.csv").write_text("model,weights\nbase,base\ntuned,base\n")
    return folder


@pytest.fixture
def draws():
    return np.random.default_rng(0).uniform(0.1, 0.9, (3, 60)).round(3)


def test_becoming_typical_is_no_self_specific_gain(tmp_path, draws):
    own, typical, _ = draws
    rates = {"base": own, "tuned": typical, "other": typical}
    write_study(tmp_path, rates, {"base": typical, "tuned": typical})
    found = values(selfknow(GAIN, tmp_path), "evaluation")
    assert found["mine", "own_change"] == pytest.approx(1 - np.corrcoef(own, typical)[0, 1])
    assert found["mine", "self_specific_gain"] == pytest.approx(0, abs=1e-9)


def test_learning_ones_own_rates_is(tmp_path, draws):
    own, typical, guess = draws
    rates = {"base": own, "tuned": own, "other": typical}
    write_study(tmp_path, rates, {"base": guess, "tuned": own})
    found = values(selfknow(GAIN, tmp_path, "--figure", tmp_path / "gain.svg"), "evaluation")
    assert "Self-specific gain" in (tmp_path / "gain.svg").read_text()
    assert found["mine", "control_change"] == pytest.approx(0, abs=1e-9)
    assert found["mine", "self_specific_gain"] == pytest.approx(1 - np.corrcoef(own, guess)[0, 1])


def test_a_base_is_no_control_for_its_tuned_model(tmp_path, draws):
    both = {"base": draws[0], "tuned": draws[1]}
    with pytest.raises(UserError, match="a model with other weights"):
        selfknow(GAIN, write_study(tmp_path, both, both))
