import onnxruntime
import pytest

import ordinalkit as ok
from tests.cli.commands import refusal, succeed
from tests.serving_tables import table


@pytest.fixture
def model(tmp_path):
    X, y = table(100)
    path = tmp_path / "model.skops"
    ok.save(ok.regress("y ~ age + site", X.assign(y=y).dropna(subset=["age", "site"])), path)
    return path


def test_it_writes_beside_the_model_and_lists_the_inputs(model):
    said = succeed("export", model, "--coverage", "0.8").stdout
    session = onnxruntime.InferenceSession(model.with_suffix(".onnx"))
    assert [each.name for each in session.get_outputs()] == ["label", "probabilities", "interval"]
    assert all(each.name in said for each in session.get_inputs())


def test_mistakes_are_refused(model):
    assert "would overwrite" in refusal("export", model, "--out", model)
    assert "--coverage" in refusal("export", model, "--by-level")
    with pytest.raises(ValueError, match="would overwrite the model"):
        ok.export(model, model)
