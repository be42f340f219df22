"""`explain`: against Shapley's definition, for every kind of model, and from files."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ordinalkit as ok
from benchmarks.honesty_audit import visits
from tests.cli.commands import succeed
from tests.every_model import every_model, make
from tests.features.test_text import reviews

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def numbers(n=200, width=8):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, width))
    return X, np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=n), [-0.7, 0, 0.7])


def expected_rank(model, X):
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X) @ np.arange(len(model.classes_))
    return np.searchsorted(model.classes_, model.predict(X))


@pytest.mark.parametrize(("width", "tolerance"), [(4, 1e-9), (8, 0.02)])
def test_contributions_are_shapley_values(width, tolerance):
    X, y = numbers(width=width)
    model, reference = ok.OrdinalForest(n_estimators=20, random_state=0).fit(X, y), X[:20]
    found = ok.explain(model, X[-2:], reference=reference).contributions.to_numpy()
    sets = [own for size in range(width + 1) for own in combinations(range(width), size)]
    for row, contributions in zip(X[-2:], found, strict=True):
        mixed = np.vstack([np.where(np.isin(range(width), own), row, reference) for own in sets])
        worth = dict(
            zip(sets, expected_rank(model, mixed).reshape(len(sets), -1).mean(axis=1), strict=True)
        )
        exact = [
            sum(
                (worth[tuple(sorted((*own, j)))] - worth[own]) / (width * comb(width - 1, len(own)))
                for own in sets
                if j not in own
            )
            for j in range(width)
        ]
        np.testing.assert_allclose(contributions, exact, atol=tolerance)


@pytest.mark.slow
@every_model
def test_every_model_explains_one_row_from_its_file(name, tmp_path):
    X, y = numbers(80, 3)
    ok.save(model := make(name).fit(X, y), path := tmp_path / "model.skops")
    why = ok.explain(path, X[:1])
    np.testing.assert_allclose(why.expected, expected_rank(model, X[:1]), atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), ok.POM()),
        ok.RankedClassifier(DecisionTreeClassifier(max_depth=3)),
        ok.OrdinalSearchCV(ok.POM(), {"alpha": [1, 10]}),
    ],
)
def test_wrapped_models_are_explained_in_the_tables_own_columns(model):
    X, y = numbers()
    frame = pd.DataFrame(100 * X + 5, columns=list("abcdefgh"))
    why = ok.explain(model.fit(frame, y), frame[:20])
    np.testing.assert_allclose(why.expected, expected_rank(model, frame[:20]), atol=1e-9)
    assert why.contributions.abs().mean().idxmax() == "a"
    assert why.base == pytest.approx(y.mean(), abs=0.3)


def test_a_regression_is_explained_and_a_row_with_a_blank_is_not():
    X, y = numbers()
    frame = pd.DataFrame({"a": X[:, 0], "side": np.where(X[:, 1] > 0, "up", "down"), "y": y})
    fit = ok.regress("y ~ a * side", frame)
    frame.loc[1, "a"] = np.nan
    why = ok.explain(fit, frame[:3])
    np.testing.assert_allclose(why.expected, fit.predict_proba(frame[:3]) @ np.arange(4))
    assert list(why.contributions) == ["a", "side"]


def test_a_regressions_contributions_do_not_depend_on_the_other_rows():
    X, y = numbers()
    frame = pd.DataFrame(X, columns=list("abcdefgh")).assign(y=y)
    fit = ok.regress("y ~ a + b * c + d + e + f + g", frame)
    together, apart = (ok.explain(fit, frame[start:12]).contributions for start in (0, 9))
    np.testing.assert_allclose(together[9:], apart, atol=1e-9)


@pytest.mark.slow
def test_rows_of_known_rare_and_new_groups_all_sum():
    rng = np.random.default_rng(0)
    rows = pd.concat(
        [visits(rng, 30, 6), visits(rng, 20, 2, 30), visits(rng, 10, 1, 50)], ignore_index=True
    )
    X = rows.drop(columns=["y", "group"]).assign(patient="p" + rows.group.astype(str))
    auto = ok.AutoOrdinal(members=["pom", "boosting"]).fit(X, rows.y)
    assert len(auto.split_at_features(auto._features(X))) == 2
    some = X.iloc[[0, -1]]
    np.testing.assert_allclose(ok.explain(auto, some).expected, expected_rank(auto, some))


def test_sparse_rows_are_compared_with_zeros():
    X = sparse.random_array((300, 400), density=0.02, rng=0, format="csr")
    y = np.digitize(X[:, :50].sum(axis=1), [0.01, 0.7])
    auto = ok.AutoOrdinal(members=["pom"]).fit(X, y)
    why = ok.explain(auto, X[:2])
    np.testing.assert_allclose(why.expected, expected_rank(auto, X[:2]), atol=1e-6)
    assert not why.contributions.to_numpy()[X[:2].toarray() == 0].any()


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("reviews"), reviews()
    table.to_csv(folder / "reviews.csv", index=False)
    fitted = ok.fit_table(table, "stars", model="auto", settings={"members": ["pom"]})
    fitted.save(folder / "model.skops")
    return folder


def test_the_words_that_mattered_are_named(reviewed):
    row = {"review": "the dress was really awful", "price": 50.0}
    why = ok.explain(reviewed / "model.skops", row)
    assert why.contributions["review"].item() < -0.5
    assert why.words.word[0] == "awful"
    assert why.reasons(1).iloc[0, 0].startswith("review: “awful”")
    assert why.plot(0, ax=Figure().subplots()).has_data()


@pytest.mark.slow
def test_predict_adds_reasons(reviewed):
    succeed(
        "predict",
        reviewed / "model.skops",
        reviewed / "reviews.csv",
        "--explain",
        "2",
        "--out",
        out := reviewed / "out.csv",
    )
    table = pd.read_csv(out)
    assert list(table)[-2:] == ["reason_1", "reason_2"]
    assert table.reason_1.str.startswith("review").mean() > 0.6
    many = ok.explain(reviewed / "model.skops", table[:30])
    assert many.plot(ax=Figure().subplots()).has_data()


@pytest.mark.slow
def test_the_report_has_telling_words_and_rows_only_on_request(tmp_path):
    comparison = ok.compare(reviews(), "stars", models=["pom", "forest"], folds=3, n_jobs=1)
    pages = [comparison.save(tmp_path, explain_rows=n)[-1].read_text() for n in (0, 3)]
    assert all("Predictive words in review" in page and "awful" in page for page in pages)
    assert ["price = " in page for page in pages] == [False, True]


@pytest.mark.parametrize("model", [ok.OrdinalForest, ok.OrdinalBoosting])
def test_the_trees_have_importances(model):
    found = model(random_state=0).fit(*numbers(500)).feature_importances_
    assert found.sum() == pytest.approx(1)
    assert set(np.argsort(found)[-3:]) == {0, 1, 2}
