"""Each kind of column is recognised, read and used by default."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

import ordinalkit as ok
from ordinalkit.data.problem import open_table
from ordinalkit.features.schema_inference import infer_schema
from ordinalkit.prediction.column_roles import load_problem
from tests.data.surveys import write
from tests.reference import shared

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N = 300
RNG = np.random.default_rng(0)
SIGNAL = RNG.normal(size=N)
Y = np.digitize(2 * SIGNAL + RNG.logistic(size=N) / 2, [-1.5, 0, 1.5])
DATES = pd.Timestamp("2022-06-01") + pd.to_timedelta((200 * SIGNAL).round(), "D")
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def schema_of(**columns):
    table = open_table(pd.DataFrame(columns))
    return infer_schema(table, list(table.columns))


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", SIGNAL, "number"),
        ("income", np.sort(RNG.lognormal(10.5, 0.5, N).round()), "number"),
        ("year", np.arange(1700, 1700 + N), "number"),
        ("n", np.arange(N), "identifier"),
        ("n", RNG.permutation(400)[:N] + 5000, "identifier"),
        ("n", np.cumsum(RNG.integers(1, 9, N)), "identifier"),
        ("ticket_no", np.cumsum(RNG.integers(1, 900, N)), "identifier"),
        ("order_ref", [f"A-{i}" for i in range(N)], "identifier"),
        ("patient_id", np.arange(N) // 5, "entity"),
        ("email", [f"p{i // 3}@example.org" for i in range(N)], "entity"),
        ("who", [f"Given{i} Middle Family{i}" for i in range(N)], "identifier"),
        ("remark", [f"it was fine on day {i}" for i in range(N)], "text"),
        ("x", DATES, "date"),
        ("x", DATES.strftime("%d %b %Y"), "date"),
        ("x", [f"{i % 24}:{i % 60:02}" for i in range(N)], "duration"),
        ("x", np.where(SIGNAL > 0, "Apples", None), "check box"),
        ("x", np.resize(AGREE, N), "ordered category"),
        ("x", np.resize(["51-65", "31-40", "under 18", "65+"], N), "ordered category"),
        ("x", np.resize(["North", "United", "Fair Isle"], N), "category"),
        ("x", np.full(N, "Spain"), "empty"),
    ],
)
def test_the_kind_of_a_column(name, cells, kind):
    assert schema_of(**{name: cells})[0][name].kind == kind


@pytest.mark.slow
@pytest.mark.parametrize(
    "column",
    [
        DATES,
        DATES - DATES.min(),
        np.where(SIGNAL > 0, "ticked", None),
        np.char.add("shop ", RNG.permutation(120)[pd.qcut(SIGNAL, 120, False)].astype(str)),
    ],
    ids=["date", "duration", "check box", "many categories"],
)
def test_a_file_s_column_is_used(column, tmp_path):
    table = pd.concat([pd.DataFrame({"x": column})] * 4)
    table["noise"] = RNG.normal(size=4 * N)
    table["y"] = np.digitize(2 * np.tile(SIGNAL, 4) + RNG.logistic(size=4 * N) / 2, [-1.5, 0, 1.5])
    path = write(tmp_path, table)
    board = ok.compare(path, models="pom", folds=3, n_jobs=1, overrule="groups").leaderboard
    errors = board.set_index("model").mae
    assert errors["pom"] < 0.7 * errors["baseline"]


@pytest.mark.slow
def test_the_command_s_auto_is_the_estimator(tmp_path):
    frame = pd.read_csv(shared("data/mixed/company-ratings-train.csv"))[::4]
    frame.to_csv(tmp_path / "t.csv", index=False)
    X, settings = frame.drop(columns="Rating"), {"members": ["pom", "boosting"]}
    fit = ok.fit_table(tmp_path / "t.csv", model="auto", settings=settings)
    expected = ok.AutoOrdinal(**settings).fit(X, frame.Rating).predict_proba(X)
    assert_allclose(fit.model.predict_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%B %d, %Y", "%Y/%m/%d 00:00"]
)
def test_dates_are_read_in_any_spelling_that_has_one_meaning(spelling):
    assert_array_equal(schema_of(x=DATES.strftime(spelling))[1].x, DATES)


def test_a_date_of_two_meanings_is_not_guessed():
    with pytest.raises(ValueError, match="day or the month"):
        schema_of(x=["01/02/2024", "03/04/2024"])
    prepare = ok.PrepareColumns().fit(pd.DataFrame({"x": DATES.strftime("%d/%m/%Y")}))
    both = prepare.transform(pd.DataFrame({"x": ["01/02/2022", "2022-02-01"]}))
    assert_array_equal(both[:1], both[1:])


def test_a_date_gives_the_cycles_that_its_rows_can_show():
    def names(dates):
        return " ".join(ok.PrepareColumns().fit(pd.DataFrame({"x": dates})).get_feature_names_out())

    assert names(DATES[:20]) == "x"
    assert "day of week" in names(DATES)
    assert "time of year" in names(DATES)
    assert "week" not in names(pd.date_range("2000", periods=N, freq="MS"))
    assert "year" not in names(hourly := pd.date_range("2000", periods=N, freq="h"))
    assert "time of day" in names(hourly)
    weekend = pd.DataFrame({"x": DATES})
    model = make_pipeline(ok.PrepareColumns(), ok.POM(alpha=0.1)).fit(weekend, DATES.weekday > 4)
    assert model.score(weekend, DATES.weekday > 4) == 1


@pytest.mark.slow
@pytest.mark.parametrize("declared", [False, True])
def test_items_of_a_scale_do_as_well_as_their_numbers(declared):
    answers = RNG.integers(0, 5, (200, 12))
    y = pd.qcut(answers.sum(axis=1) / 4 + RNG.logistic(size=200), 5, labels=False)
    items = pd.DataFrame(np.array(list("edcba") if declared else AGREE)[answers])
    items = items.astype(pd.CategoricalDtype(list("edcba"), True)) if declared else items
    text, numbers = (
        ok.compare(X.assign(y=y), models="pom", n_jobs=1).leaderboard.mae[0]
        for X in (items, pd.DataFrame(answers))
    )
    assert text == pytest.approx(numbers, abs=0.03)


def test_a_scale_whose_effect_bends_keeps_its_levels():
    answers = RNG.integers(0, 5, N)
    X = pd.DataFrame({"q": np.array(AGREE)[answers]})
    for y, n_features in (answers + Y, 1), (abs(answers - 2) + Y, 6):
        assert ok.PrepareColumns(selective=True).fit_transform(X, y).shape[1] == n_features


def test_genotypes_are_kept_apart_and_careless_spellings_are_not():
    schema = schema_of(
        gene=np.resize(["AA", "Aa", "aa"], N),
        side=np.resize(["North", "north", "SOUTH", "North"], N),
    )[0]
    assert schema["gene"].levels == ["AA", "Aa", "aa"]
    assert schema["side"].levels == ["North", "SOUTH"]


def test_the_baseline_does_not_depend_on_the_order_of_the_rows():
    levels = {
        "age": ["18-30", "31-40", "41-50", "51-65"],
        "risk": ["Low", "Medium", "High"],
        "site": ["annex", "Site 2", "site 10"],
    }
    table = pd.DataFrame({name: RNG.choice(each, N) for name, each in levels.items()} | {"y": Y})
    for rows in table, table[::-1]:
        assert ok.fit_table(rows).model[0].categories_ == list(levels.values())


def test_an_unseen_category_is_an_average_and_python_gives_the_notes():
    X = pd.DataFrame({"side": ["North"] * 3 + ["South"], "x": [1.5, 2, 3, 4]})
    prepare = ok.PrepareColumns().fit(X)
    with pytest.warns(UserWarning, match="unseen in training: 'Suoth'"):
        assert prepare.transform(X.assign(side="Suoth")).iloc[0, :2].tolist() == [0.75, 0.25]
    with pytest.warns(UserWarning, match="Every row is blank in 'x'"):
        prepare.transform(X.assign(x=np.nan))
    with pytest.warns(UserWarning, match="Row 1 has 150 in the column 'x'"):
        prepare.transform(X.assign(x=X.x * 100))


def test_heavy_tails_cost_no_more_than_with_normal_scores():
    rng = np.random.default_rng(1)
    bulk = rng.normal(size=(2000, 6))
    y = np.digitize(bulk.sum(axis=1) + rng.logistic(size=2000), [-3, -1, 1, 3])
    X = pd.DataFrame(bulk * np.where(rng.random(bulk.shape) < 0.02, 300, 1))
    normal = QuantileTransformer(n_quantiles=200, output_distribution="normal")
    ours, best = (
        ok.metrics.mae(
            y[1000:], make_pipeline(each, ok.POM()).fit(X[:1000], y[:1000]).predict(X[1000:])
        )
        for each in (ok.PrepareColumns(), normal)
    )
    assert ours < best + 0.03


def test_a_kind_can_be_declared():
    X = pd.DataFrame({"n": np.arange(N), "code": Y, "x": SIGNAL})
    prepare = ok.PrepareColumns(kinds={"n": "number", "CODE": "category", "x": "identifier"}).fit(X)
    assert {name: c.kind for name, c in prepare.schema_.items()} == {
        "n": "number",
        "code": "category",
    }
    with pytest.raises(ValueError, match="Did you mean 'number'"):
        ok.PrepareColumns(kinds={"n": "numbers"}).fit(X)


def saved(folder, columns, labels=None, kind="dta", **options):
    path = folder / f"survey.{kind}"
    getattr(pyreadstat, f"write_{kind}")(
        pd.DataFrame(columns), path, variable_value_labels=labels, **options
    )
    return path


def slope(formula, data, **options):
    return ok.regress(formula, data, **options).coefficients.estimate.iloc[0]


def test_labelled_codes_keep_their_distances_and_lose_their_non_answers(tmp_path):
    codes = np.array([1, 2, 3, 7, 98])[np.digitize(SIGNAL, [-1, 0, 1, 1.5])]
    labels = {k: f"Band {'ABCDEFG'[k - 1]}" for k in range(1, 8)} | {98: "dont_know"}
    path = saved(tmp_path, {"band": codes, "y": Y}, {"band": labels})
    answered = pd.DataFrame({"band": codes, "y": Y})[codes < 98]
    expected = slope("y ~ band", answered, missing={"band": []})
    for data in path, ok.read_table(path):
        assert slope("y ~ as.numeric(band)", data) == pytest.approx(expected)
    assert f"{np.sum(codes == 98)} in 'band'" in str(ok.regress("y ~ as.numeric(band)", path))


def test_a_file_and_its_frame_have_one_schema(tmp_path):
    labels = {
        "region": {1: "North", 2: "East", 3: "West"},
        "happy": {1: "Very happy", 2: "Pretty happy", 3: "Not too happy", 8: "DK"},
    }
    path = saved(tmp_path, {"region": Y % 3 + 1, "happy": np.array([1, 2, 3, 8])[Y]}, labels)
    for table in open_table(path), open_table(ok.read_table(path)):
        schema = infer_schema(table, list(table.columns))[0]
        assert [column.kind for column in schema.values()] == ["category", "ordered category"]


def test_a_declared_order_that_is_no_ranking_is_refused(tmp_path):
    rows = "".join(
        f"{x},{['low', 'medium', 'high'][min(y, 2)]}\n" for x, y in zip(SIGNAL, Y, strict=True)
    )
    arff = write(
        tmp_path, "@relation r\n@attribute x real\n@attribute y {high,low,medium}\n@data\n" + rows
    )
    stata = saved(tmp_path, {"x": SIGNAL, "y": Y % 3}, {"y": {0: "high", 1: "low", 2: "medium"}})
    for path in arff, stata:
        with pytest.raises(ValueError, match=r"(?s)no ranking.*order=\['low', 'medium', 'high'\]"):
            ok.regress("y ~ x", path)
    assert load_problem(
        saved(tmp_path, {"x": SIGNAL, "y": Y % 3}, {"y": {0: "high", 1: "medium", 2: "low"}})
    ).order == ["high", "medium", "low"]


def test_two_labels_need_a_known_direction_for_effects():
    def table(lower, higher):
        return pd.DataFrame({"x": SIGNAL, "y": np.where(Y > 1, higher, lower)})

    for pair in ("control", "case"), ("No", "Yes"), ("non-smoker", "smoker"), ("low", "high"):
        assert slope("y ~ x", table(*pair)) > 0
    for call in lambda rows: ok.regress("y ~ x", rows), ok.fit_table:
        with pytest.raises(ValueError, match="which label of 'y' is the higher"):
            call(table("left", "right"))


def test_32_bit_numbers_are_read_as_they_were_typed(tmp_path):
    typed = pd.DataFrame(
        {"bmi": np.where(Y == 3, 99.9, (26 + SIGNAL).round(1)), "a1c": (6 + SIGNAL).round(1)}
    )
    typed.astype("float32").to_parquet(tmp_path / "t.parquet")
    typed.astype("float32").to_stata(tmp_path / "t.dta", write_index=False)
    options = {"missing": {"bmi": [99.9]}, "bins": [5.6, 6.4]}
    expected = load_problem(write(tmp_path, typed), **options)
    for name in "t.parquet", "t.dta":
        problem = load_problem(tmp_path / name, **options)
        pd.testing.assert_frame_equal(problem.X, expected.X, check_exact=True)
        pd.testing.assert_series_equal(problem.y, expected.y)


def test_scores_that_differ_by_rounding_error_are_one_level():
    scores = np.where(SIGNAL > 0, 0.1 * Y * 3, Y * 0.3)
    assert len(np.unique(scores)) > 4
    assert len(ok.regress("y ~ x", pd.DataFrame({"x": SIGNAL, "y": scores})).thresholds) == 3


def test_a_loaded_model_reads_a_frame_by_its_file_s_codes(tmp_path):
    columns = {"x": np.where(Y == 3, -99, SIGNAL + 5), "y": Y % 3}
    path = saved(tmp_path, columns, kind="sav", missing_ranges={"x": [{"lo": -99, "hi": -1}]})
    ok.fit_table(path, model="forest").save(tmp_path / "m.skops")
    found = ok.load(tmp_path / "m.skops").predict_proba(pd.DataFrame({"x": [-8, np.nan, 1]}))
    assert_array_equal(found[0], found[1])
    assert not np.allclose(found[0], found[2])
