import json
import pickle
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn import compose, config_context, preprocessing
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import ordinalkit as ok
from ordinalkit.core import class_names as homes
from ordinalkit.persistence import model_files, skops_archive
from ordinalkit.prediction.selection.catalogue import CATALOGUE
from tests.data.surveys import ORDER, survey
from tests.persistence import behaviour, stored_models
from tests.problems import graded

X, y = graded()
GRID = {"alpha": [0.1, 10]}


@pytest.fixture
def path(tmp_path):
    ok.save(ok.POM().fit(X, y), tmp_path / "model.skops")
    return tmp_path / "model.skops"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member].decode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.slow
def test_every_model_predicts_the_same_in_a_new_process(tmp_path):
    stored_models.store(tmp_path)
    command = [sys.executable, "-m", stored_models.__name__, str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
    assert set(done.stdout.split()) >= set(CATALOGUE)


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_the_stored_files_of_every_format_version_still_predict_the_same(version):
    assert len(stored_models.check(stored_models.STORED / f"version-{version}", 1e-6)) > 20


@pytest.mark.slow
@pytest.mark.parametrize(
    "file",
    sorted(stored_models.STORED.glob("*/*.skops")),
    ids=lambda file: f"{file.parent.name}-{file.stem}",
)
def test_a_stored_file_keeps_its_parameters_answers_summary_and_refit(file):
    behaviour.check(file.parent, file.stem)


@pytest.mark.parametrize("file", sorted(stored_models.STORED.glob("*/*/*.skops")))
def test_a_stored_file_from_fit_keeps_its_table_and_intervals(file):
    stored_models.check_with_header(file)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(SimpleImputer(add_indicator=True), preprocessing.RobustScaler(), ok.POM()),
        make_pipeline(KNNImputer(), preprocessing.PowerTransformer(), PCA(2), ok.POM()),
        make_pipeline(
            preprocessing.PolynomialFeatures(), VarianceThreshold(), SelectKBest(k=3), ok.POM()
        ),
        make_pipeline(preprocessing.SplineTransformer(), ok.POM(alpha=1, order=range(3))),
        make_pipeline(preprocessing.QuantileTransformer(n_quantiles=9), ok.POM()),
        make_pipeline(preprocessing.KBinsDiscretizer(strategy="uniform"), ok.POM(alpha=1)),
        make_pipeline(preprocessing.FunctionTransformer(np.tanh), ok.POM()),
        ok.POM(class_weight={0: 2, 2: 3}, order=pd.Index([0, 1, 2])),
        ok.ELMOP(random_state=np.random.RandomState(0)),
        ok.OrdinalSearchCV(ok.POM(), GRID, scoring=["amae", "neg_log_loss"], cv=StratifiedKFold(2)),
        GridSearchCV(ok.POM(), GRID, cv=2),
        GridSearchCV(ok.POM(), GRID, cv=2, scoring=ok.metrics.scorer("mae")),
        GridSearchCV(ok.POM(), GRID, cv=2, scoring=make_scorer(ok.metrics.kendall)),
        ok.OrderedPartitions(CalibratedClassifierCV(LogisticRegression(), cv=2)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_pipelines_and_searches(model, path):
    ok.save(model.fit(X, y), path)
    assert stored_models.outputs(ok.load(path), X) == stored_models.outputs(model, X)


def test_a_column_transformer_on_a_dataframe(path):
    table = survey().dropna()
    columns = compose.make_column_transformer(
        (preprocessing.StandardScaler(), compose.make_column_selector(dtype_include=np.number)),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["region"]),
        (preprocessing.OrdinalEncoder(), compose.make_column_selector("pain", dtype_exclude=float)),
    )
    model = make_pipeline(columns, ok.POM(alpha=1, order=ORDER)).fit(table, table.satisfaction)
    ok.save(model, path)
    np.testing.assert_array_equal(ok.load(path).predict_proba(table), model.predict_proba(table))


@pytest.mark.parametrize("columns", [lambda t: t.columns, lambda t: t.dtypes == np.float64])
def test_a_column_transformer_given_pandas_columns(columns, path):
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    scale = compose.make_column_transformer((preprocessing.StandardScaler(), columns(table)))
    model = make_pipeline(scale, ok.POM()).fit(table, y)
    ok.save(model, path)
    assert not isinstance(scale.transformers[0][2], list)
    for loaded in ok.load(path), clone(ok.load(path)).fit(table, y):
        np.testing.assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))


def test_a_series_that_a_users_function_reads_is_not_turned_into_a_list(path):
    shift = preprocessing.FunctionTransformer(np.clip, kw_args={"max": pd.Series([9.0] * 3)})
    with pytest.raises(ValueError, match="pandas"):
        ok.save(make_pipeline(shift, ok.POM()).fit(X, y), path, trusted=[np.clip])


@pytest.mark.parametrize(
    "levels",
    [[True, False], [np.True_, np.False_], [1, "1"], [1.5, -2.0], [np.int8(4), np.int8(2)], [3, 2]],
    ids=repr,
)
def test_class_weights_keep_their_keys(levels, path):
    weights = dict(zip(levels, [5, 1], strict=True))
    labels = np.array(levels, dtype=object)[y.clip(max=1)]
    search = ok.OrdinalSearchCV(ok.POM(alpha=1, order=levels), {"class_weight": [weights]}, cv=2)
    ok.save(search.fit(X, labels), path)
    loaded = ok.load(path)
    assert loaded.best_estimator_.class_weight == weights
    assert loaded.cv_results_["param_class_weight"].tolist() == [weights]


def test_any_plain_key_survives(path):
    model = ok.POM().fit(X, y)
    model.notes_ = {None: 1, (1, "a"): {False: 2}, "false": 3}
    ok.save(model, path)
    assert ok.load(path).notes_ == model.notes_


def test_the_key_false_is_recovered_from_format_1(path, monkeypatch):
    monkeypatch.setattr(model_files, "plain_copy", lambda model: model)
    monkeypatch.setattr(skops_archive, "_with_false_keys", lambda node: node)
    ok.save(ok.POM(class_weight={True: 5, False: 1}).fit(X, y > 0), path)
    monkeypatch.undo()
    assert ok.load(path).class_weight == {True: 5, False: 1}


@config_context(enable_metadata_routing=True)
def test_a_model_with_metadata_requests_saves(path):
    scale = compose.make_column_transformer((preprocessing.StandardScaler(), [0, 1]))
    model = make_pipeline(scale, ok.POM().set_fit_request(sample_weight=True))
    search = ok.OrdinalSearchCV(model, {"pom__alpha": [1, 2]}, cv=2).fit(X, y, y + 1)
    ok.save(search, path)
    np.testing.assert_array_equal(ok.load(path).predict_proba(X), search.predict_proba(X))


def test_a_file_survives_our_moving_a_module(path, monkeypatch):
    expected = ok.load(path).predict_proba(X)
    assert b"ordinalkit.prediction.models" not in zipfile.ZipFile(path).read("schema.json")
    moved = types.ModuleType("ordinalkit.elsewhere")
    moved.POM = type("POM", (ok.POM,), {"__module__": moved.__name__})
    monkeypatch.setitem(sys.modules, moved.__name__, moved)
    monkeypatch.setitem(sys.modules, "ordinalkit.prediction.models.cumulative.pom", None)
    monkeypatch.setitem(homes.INTERNAL, "POM", "elsewhere")
    model = ok.load(path)
    assert type(model) is moved.POM
    np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_each_lasting_name_is_where_its_class_is_defined():
    for name in homes.CLASSES:
        assert homes.lasting_class(name).__name__ == name


@pytest.mark.slow
def test_a_default_file_loads_without_skops_or_other_models(tmp_path):
    ok.fit_table(survey(60), "satisfaction", model="pom", order=ORDER).save(tmp_path / "m.skops")
    program = "import sys, ordinalkit; ordinalkit.load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", program, tmp_path / "m.skops"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "ordinalkit.prediction.models.cumulative.pom" in imported
    assert not {
        "skops",
        "ordinalkit.prediction.models.kernel",
        "ordinalkit.prediction.models.trees",
    } & set(imported)


@pytest.mark.parametrize("name", ["auto", "pom-costs", "stacking", "regression-mixed"])
def test_the_plain_reader_builds_what_skops_builds(name, monkeypatch):
    def needs_skops(*_, **__):
        raise model_files.NeedsSkops

    file = stored_models.STORED / "version-2" / f"{name}.skops"
    with monkeypatch.context() as patch:
        patch.setattr(model_files, "read_with_skops", None)
        plainly = ok.load(file)
    monkeypatch.setattr(model_files, "read_plain", needs_skops)
    assert joblib.hash(plainly) == joblib.hash(ok.load(file))


@pytest.mark.parametrize("share", [0, 0.001, 0.3, 0.99])
def test_a_truncated_file(share, path):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="truncated or damaged"):
        ok.load(path)


def test_a_damaged_byte_is_harmless_or_reported(path):
    whole, expected = path.read_bytes(), ok.load(path).predict_proba(X)
    for place in np.random.default_rng(0).integers(len(whole), size=150):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            found = ok.load(path).predict_proba(X)
        except ValueError as error:
            assert "model.skops" in str(error)  # noqa: PT017
        else:
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("dumps", [pickle.dumps, skops.io.dumps, lambda _: b"x,y\n1,2\n"])
def test_a_foreign_file(dumps, path):
    path.write_bytes(dumps(PCA()))
    with pytest.raises(ValueError, match="not an ordinalkit model file"):
        ok.load(path)


def test_a_newer_format(path):
    newer = {"format_version": model_files.FORMAT_VERSION + 1, "written_by": "9.0"}
    rewrite(path, "ordinalkit.json", lambda _: json.dumps(newer))
    with pytest.raises(ValueError, match=r"from ordinalkit 9.0.*Upgrade"):
        ok.load(path)


@pytest.mark.parametrize(
    ("module", "message"), [("not_installed", "not trusted"), ("ordinalkit", "Upgrade")]
)
def test_an_unknown_class_is_refused_before_any_import(module, message, path):
    names = {"__module__": module, "__class__": "Future"}
    rewrite(path, "schema.json", lambda schema: json.dumps(json.loads(schema) | names))
    with pytest.raises(ValueError, match=message):
        ok.load(path)


def test_a_caller_can_extend_the_trusted_types(path):
    model, tree = (
        ok.OrderedPartitions(DecisionTreeClassifier()).fit(X, y),
        "sklearn.tree._tree.Tree",
    )
    with pytest.raises(ValueError, match=rf"trusted=\['{tree}'\]"):
        ok.save(model, path)
    assert isinstance(ok.load(path), ok.POM)
    ok.save(model, path, trusted=[tree])
    with pytest.raises(ValueError, match=f"not trusted: '{tree}'"):
        ok.load(path)
    np.testing.assert_array_equal(ok.load(path, trusted=[tree]).predict(X), model.predict(X))


def test_what_cannot_be_saved_is_refused(path):
    with_lambda = make_pipeline(preprocessing.FunctionTransformer(lambda X: X), ok.POM()).fit(X, y)
    for model, message in [
        (with_lambda, "lambda"),
        (ok.POM(), "not fitted"),
        ("a", "fitted model"),
    ]:
        with pytest.raises(ValueError, match=message):
            ok.save(model, path)


def test_a_failed_write_leaves_the_earlier_file_whole(path, monkeypatch):
    earlier = path.read_bytes()

    def full_disk(draft, _):
        draft.write_text("half of a file")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError, match="No space"):
        ok.save(ok.POM(alpha=5).fit(X, y), path)
    assert path.read_bytes() == earlier
    assert list(path.parent.iterdir()) == [path]
