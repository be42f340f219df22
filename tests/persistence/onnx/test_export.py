"""Exported files, run by ONNX Runtime on rows that the export has not seen."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ordinalkit as ok
from ordinalkit.persistence.onnx import decompositions
from ordinalkit.prediction.selection.catalogue import DEFAULT_MODELS, find
from tests.serving_tables import LEVELS, SCHEMA, feed, new_rows, table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def exported_outputs(model, X, folder, **options):
    found = ok.export(model, path := folder / "model.onnx", **options)
    onnx.checker.check_model(path, full_check=True)
    assert {node.domain for node in onnx.load(path).graph.node} <= {"", "ai.onnx.ml"}
    outputs = onnxruntime.InferenceSession(path).run(None, feed(found.inputs, X))
    return dict(zip(found.outputs, outputs, strict=True))


def assert_same(outputs, model, X):
    assert_array_equal(outputs["label"], model.predict(X))
    assert ("probabilities" in outputs) == hasattr(model, "predict_proba")
    if "probabilities" in outputs:
        assert_allclose(outputs["probabilities"], model.predict_proba(X), atol=1e-5, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [*sorted(set(DEFAULT_MODELS) - {"auto"}), "network", "logistic-it", "nnpom"]
)
def test_a_model_of_the_catalogue(name, tmp_path):
    (X, y), entry = table(200), find(name)
    prepare = ok.PrepareColumns(fill=entry.takes == "numbers", selective=True, schema=SCHEMA)
    model = make_pipeline(prepare, entry.build(random_state=0)).fit(X, y)
    assert_same(exported_outputs(model, new_rows(), tmp_path), model, new_rows())


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"members": ["extra-trees", "pom"], "class_weight": "balanced", "decision": "qwk"}],
)
def test_auto_with_its_intervals(options, tmp_path):
    model, X = ok.AutoOrdinal(cv=3, schema=SCHEMA, **options).fit(*table()), new_rows()
    outputs = exported_outputs(model, X, tmp_path, coverage=0.8)
    assert_same(outputs, model, X)
    assert_array_equal(outputs["interval"], model.predict_interval(X, 0.8))


@pytest.mark.slow
def test_entities_with_effects_and_a_pool_for_new_groups_and_no_name_in_the_file(tmp_path):
    rng = np.random.default_rng(0)
    users, films = rng.integers(150, size=3000), rng.integers(120, size=3000)
    tastes, days = rng.normal(size=(2, 150, 2)), rng.uniform(0, 900, 3000)
    latent = np.sin(users) * (1 + np.sin(days / 150)) + np.cos(films)
    latent += np.sum(tastes[0, users] * tastes[1, films], axis=1)
    X = pd.DataFrame({"user": users, "film": films}).map("Name {}x".format)
    X["day"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    y = pd.qcut(latent, 4, labels=False)
    model = ok.AutoOrdinal(members=["pom", "forest"], cv=3).fit(X, y, groups=users)
    X = X[:100].copy()
    X.loc[:9, "user"], X.loc[5:14, "film"], X.loc[20, "user"] = "New", "Newer", None
    outputs = exported_outputs(model, X, tmp_path, coverage=0.9)
    assert_same(outputs, model, X)
    assert_array_equal(outputs["interval"], model.predict_interval(X))
    assert_allclose(model.predict_proba(X.to_dict("records")), model.predict_proba(X))
    assert b"name " not in (tmp_path / "model.onnx").read_bytes().lower()


def test_a_rare_level_of_a_scale_is_not_named(tmp_path):
    X, y = table(200)
    X.loc[0, "mood"] = "Strongly agree"
    model = make_pipeline(ok.PrepareColumns(selective=True), ok.POM(alpha=1.0)).fit(X[["mood"]], y)
    assert_same(exported_outputs(model, X, tmp_path), model, X[["mood"]])
    assert b"trongly" not in (tmp_path / "model.onnx").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pom", "svorlin"])
def test_a_file_of_fit_has_the_intervals_of_predict(name, tmp_path):
    X, y = table(200)
    ok.fit_table(X.assign(y=y), model=name, schema=SCHEMA).save(path := tmp_path / "m.skops")
    outputs = exported_outputs(path, new_rows(), tmp_path, coverage=0.8, by_level=True)
    expected = ok.predict_table(path, new_rows(), coverage=0.8, by_level=True).table
    assert_array_equal(outputs["label"], expected.prediction)
    assert_array_equal(outputs["interval"], expected[["interval_lower", "interval_upper"]])


FORMULAS = [
    ("y ~ age * site + mood + uses", {}),
    ("y ~ rcs(age, 4) * plan + ns(log1p(income), 3) + offset(age / 50)", {"link": "probit"}),
    (
        "y ~ bs(age, 5, degree=2) + poly(log1p(income), 3) + scale(sqrt(income))",
        {"link": "cloglog"},
    ),
    ("y ~ cut(age, c(0, 30, 50, Inf)) + I(age > 40 & site == 'west') + mo(mood)", {}),
    ("y ~ ifelse(age > 50, 'old', 'young') + pmin(income, 3) + factor(age %/% 20)", {}),
    (
        "y ~ I(age - mean(age)) + I(plan %in% c('a', 'b')) + round(log(income + 1))",
        {"link": "cauchit"},
    ),
    ("y ~ age + site", {"nonproportional": "site", "scale": "age", "link": "loglog"}),
    ("y ~ age + site", {"family": "sequential", "thresholds": "equidistant"}),
    ("y ~ age + site", {"family": "adjacent"}),
    ("income ~ age + site", {}),
]


@pytest.mark.parametrize(("formula", "options"), FORMULAS)
def test_a_regression(formula, options, tmp_path):
    (X, y), rows = table(300), new_rows()
    model = ok.regress(formula, X.assign(y=y), schema=SCHEMA, **options).model
    outputs, complete = (
        exported_outputs(model, rows, tmp_path, coverage=0.8),
        model.complete_rows(rows),
    )
    assert np.isnan(outputs["probabilities"][~complete]).all()
    rows, outputs = rows[complete], {name: own[complete] for name, own in outputs.items()}
    same = assert_allclose if model.is_measurement else assert_array_equal
    same(outputs["label"], model.predict(rows))
    same(outputs["interval"], model.predict_interval(rows, 0.8))
    assert_allclose(outputs["probabilities"], model.predict_proba(rows), atol=1e-5, rtol=0)
    assert_allclose(
        model.predict_proba(rows.to_dict("records")), model.predict_proba(rows), atol=1e-10
    )


def test_a_column_may_have_the_name_of_an_output(tmp_path):
    X, y = table(100)
    X = X[["income"]].set_axis(["label"], axis=1)
    model = ok.POM().fit(X, y)
    assert_array_equal(exported_outputs(model, X, tmp_path)["label_"], model.predict(X))


def test_what_has_no_graph_is_refused_by_name(tmp_path):
    (X, y), path = table(120), tmp_path / "model.onnx"
    X["remark"] = [f"the visit was {LEVELS[k]} on day {i}" for i, k in enumerate(y.cat.codes)]
    prepare = ok.PrepareColumns(kinds={"remark": "text"})
    for model, reason in [
        (make_pipeline(prepare, ok.POM(alpha=1.0)).fit(X, y), "column 'remark' holds text"),
        (make_pipeline(StandardScaler(), ok.POM()).fit(X[["income"]], y), "step StandardScaler"),
        (ok.OrderedPartitions().fit(X[["income"]], y), "OrderedPartitions"),
        (ok.regress("y ~ age + (1 | user)", X.assign(y=y)), "random effects"),
    ]:
        with pytest.raises(ValueError, match=f"can't be exported.*{reason}"):
            ok.export(model, path)
    with pytest.raises(ValueError, match="calibrated on held-out rows"):
        ok.export(ok.POM().fit(X[["income"]], y), path, coverage=0.9)
    assert not path.exists()


def test_a_file_that_differs_from_the_model_is_not_written(tmp_path, monkeypatch):
    (X, y), path = table(100), tmp_path / "model.onnx"
    right = decompositions.DECOMPOSITIONS["link_probabilities"]
    wrong = {"link_probabilities": lambda link, cuts: right(link, cuts + 1e-3)}
    monkeypatch.setattr("ordinalkit.persistence.onnx.operators.DECOMPOSITIONS", wrong)
    path.write_text("earlier")
    with pytest.raises(ValueError, match="differs from the model's, so nothing was written"):
        ok.export(ok.POM().fit(X[["income"]], y), path)
    assert path.read_text() == "earlier"
