import csv
import io

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import ordinalkit as ok
from tests.cli.commands import refusal, succeed
from tests.data.surveys import ORDER, cells, survey, workbook, write
from tests.problems import graded

TRAINING = survey().assign(clinic=np.resize(["007", "12", "A1", "B2", "C3"], 60))
ADDED = ["prediction", "projection", *(f"probability_{level}" for level in ORDER)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    words = ["--target", "satisfaction", "--order", ",".join(ORDER), "--set", "alpha=1"]
    succeed("fit", write(folder, TRAINING), *words, "--out", folder / "model.skops")
    return folder / "model.skops"


def predicted(model, path):
    return pd.read_csv(io.StringIO(succeed("predict", model, path).stdout))


def score(result, metric):
    return next(
        float(line.split()[1])
        for line in result.stdout.splitlines()
        if line.startswith(f"{metric} ")
    )


def test_the_rows_come_back_unharmed_with_the_models_outputs(model, tmp_path):
    result = succeed("predict", model, write(tmp_path, TRAINING), "--out", tmp_path / "p.csv")
    with (tmp_path / "p.csv").open(encoding="utf-8", newline="") as file:
        assert [row[: -len(ADDED)] for row in csv.reader(file)] == cells(TRAINING)
    table, pipeline = pd.read_csv(tmp_path / "p.csv"), ok.load(model)
    X = TRAINING[pipeline.feature_names_in_]
    assert list(table.columns[-len(ADDED) :]) == ADDED
    assert table.prediction.tolist() == pipeline.predict(X).tolist()
    by_name = table[[f"probability_{label}" for label in pipeline.classes_]]
    np.testing.assert_allclose(by_name, pipeline.predict_proba(X))
    mae = ok.metrics.mae(table.satisfaction, table.prediction, order=ORDER)
    assert score(result, "mae") == pytest.approx(mae, abs=1e-4)


@pytest.mark.slow
def test_a_new_file_is_read_as_the_training_file_was(model, tmp_path):
    expected = predicted(model, write(tmp_path, TRAINING))[ADDED]
    rows = TRAINING.clinic.isin(["007", "12"])
    new = TRAINING[rows].drop(columns=["satisfaction", "id"]).iloc[:, ::-1]
    new = new.assign(region=" " + new.region.str.upper(), clinic=new.clinic.astype(float))
    new.columns = [f"{name.title()} " for name in new]
    for path in (
        write(tmp_path, new.to_csv(sep=";", decimal=",", index=False), "european.csv"),
        workbook(tmp_path, Data=[list(new), *new.to_numpy().tolist()]),
    ):
        pd.testing.assert_frame_equal(
            predicted(model, path)[ADDED], expected[rows].reset_index(drop=True)
        )
    for row in (0, 4, 7):
        alone = predicted(model, write(tmp_path, TRAINING[row : row + 1]))[ADDED]
        pd.testing.assert_frame_equal(alone, expected[row : row + 1].reset_index(drop=True))


def test_surprises_are_noted(model, tmp_path):
    new = TRAINING[:6].assign(prediction="mine", region="Mars", income=1e6)
    new.loc[0, "satisfaction"] = "ecstatic"
    result = succeed("predict", model, write(tmp_path, new), "--out", tmp_path / "p.csv")
    table = pd.read_csv(tmp_path / "p.csv")
    assert (set(table.prediction), set(table.prediction_2)) == ({"mine"}, {"high"})
    assert "unseen in training: 'Mars'" in result.stderr
    assert "Row 2 has 1e+06 in the column 'income'" in result.stderr
    assert "labels that the model lacks: 'ecstatic'" in result.stderr
    assert "on 5 of the 6 rows" in result.stdout


def test_mistakes_lose_nothing(model, tmp_path):
    path = write(tmp_path, TRAINING)
    before = path.read_bytes()
    (tmp_path / "link.csv").symlink_to(path)
    for out in (path, tmp_path / "link.csv", model):
        assert "overwrite" in refusal("predict", model, path, "--out", out)
    assert path.read_bytes() == before
    assert "The output is CSV" in refusal("predict", model, path, "--out", tmp_path / "p.xlsx")
    assert "not an ordinalkit model file" in refusal("predict", path, model)
    renamed = write(tmp_path, TRAINING.rename(columns={"income": "incme"}))
    assert "needs: 'income'. Did you mean 'incme'" in refusal("predict", model, renamed)
    worded = write(tmp_path, TRAINING[:1].assign(age="old"))
    assert "Row 2 has 'old' in the column 'age'" in refusal("predict", model, worded)


def test_scores_keep_gaps_and_bins(tmp_path):
    X, y = graded()
    table = pd.DataFrame({"x": X[:, 1], "y": np.array([1, 2, 5])[y]})
    succeed("fit", write(tmp_path, table), "--out", tmp_path / "m")
    table.loc[0, "y"] = 4
    result = succeed("predict", tmp_path / "m", write(tmp_path, table), "--out", tmp_path / "p.csv")
    found = pd.read_csv(tmp_path / "p.csv")
    assert score(result, "mae") == pytest.approx(
        (found.y - found.prediction).abs().mean(), abs=1e-4
    )

    table["y"] = X[:, 0] + X[:, 1]
    succeed("fit", write(tmp_path, table), "--bins", "-0.5,1", "--out", tmp_path / "m")
    result = succeed("predict", tmp_path / "m", tmp_path / "table.csv", "--out", tmp_path / "p.csv")
    truth = pd.cut(table.y, [-99, -0.5, 1, 99], labels=["up to -0.5", "-0.5 to 1", "over 1"])
    hits = ok.read_table(tmp_path / "p.csv").prediction == truth.astype(str)
    assert score(result, "accuracy") == pytest.approx(hits.mean(), abs=1e-4)


def test_models_saved_from_python(tmp_path):
    X, y = graded()
    ok.save(bare := ok.SVORIM().fit(X, y), tmp_path / "m")
    np.savetxt(tmp_path / "rows.0", np.column_stack([X, y]))
    found = predicted(tmp_path / "m", tmp_path / "rows.0")
    np.testing.assert_allclose(found.projection, bare.project(X))
    assert not found.filter(like="probability").size
    assert "needs its 3 features" in refusal(
        "predict", tmp_path / "m", write(tmp_path, "1 2\n3 4\n")
    )

    table = survey()[["income", "pain"]]
    columns = make_column_transformer((OneHotEncoder(), ["pain"]), remainder="passthrough")
    search = ok.OrdinalSearchCV(make_pipeline(columns, ok.POM(order=ORDER)), {"pom__alpha": [1, 2]})
    ok.save(search.fit(table, survey().satisfaction), tmp_path / "m")
    found = predicted(tmp_path / "m", write(tmp_path, survey()))
    assert found.prediction.tolist() == search.predict(table).tolist()


def test_a_file_that_proves_no_decimal_mark_takes_the_training_files(tmp_path):
    table = survey()[["income", "satisfaction"]].to_csv(sep=";", decimal=",", index=False)
    succeed("fit", write(tmp_path, table), "--order", ",".join(ORDER), "--out", tmp_path / "m")
    found = predicted(tmp_path / "m", write(tmp_path, "income;who\n4.900;a\n"))
    assert found.projection[0] == pytest.approx(4900 * ok.load(tmp_path / "m")[-1].coef_[0])


def test_a_streamed_file_goes_to_standard_output_without_its_bad_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("ordinalkit.data.reading.chunks.LARGE_BYTES", 0)
    monkeypatch.setattr("ordinalkit.workflows.predict.predictor.BATCH_ROWS", 16)
    X, y = graded()
    rows = pd.DataFrame(X).add_prefix("x")
    ok.save(ok.POM().fit(rows, y), model := tmp_path / "m")
    rows = rows.astype(object)
    rows.iloc[-1, 0] = "many"
    data = write(tmp_path, rows)
    assert "add --skip-bad-rows" in refusal("predict", model, data)
    shown = succeed("predict", model, data, "--skip-bad-rows", "--jobs", 2)
    succeed("predict", model, data, "--skip-bad-rows", "--jobs", 1, "--out", tmp_path / "out.csv")
    assert shown.stdout == (tmp_path / "out.csv").read_text()
    assert shown.stdout.endswith("'many' in the column 'x0' is not a number.\n")
    assert f"Predicting: 16 of {len(rows)} done" in shown.stderr
