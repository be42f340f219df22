"""Imputing and pooling: against mice, and against the pooling of fits made one by one."""

import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from benchmarks.honesty_inference import DESIGN, graded, survey
from tests.reference import results, shared


def pooled_by_r(case):
    return pd.DataFrame(case["pooled"]).T


def test_given_imputations_match_mice():
    case = results("designs")["given_imputations"]
    fit = ok.regress(
        case["formula"], shared(f"data/tables/{case['table']}"), imputation="imputation"
    )
    found, expected = fit.coefficients, pooled_by_r(case)
    np.testing.assert_allclose(found.estimate, expected.estimate, atol=1e-4)
    np.testing.assert_allclose(found.std_error, expected.std_error, rtol=1e-3)
    np.testing.assert_allclose(found.df, expected.df, rtol=0.01)
    np.testing.assert_allclose(found.missing_information, expected.missing_information, rtol=0.01)
    assert fit.df == case["complete_df"]


@pytest.mark.slow
def test_own_imputations_match_mice():
    case = results("designs")["own_imputations"]
    fit = ok.regress(case["formula"], shared(f"data/tables/{case['table']}"), impute=100)
    found, expected = fit.coefficients, pooled_by_r(case)
    assert np.all(abs(found.estimate.to_numpy() - expected.estimate) < 0.3 * expected.std_error)
    np.testing.assert_allclose(found.std_error, expected.std_error, rtol=0.15)


def table(n=400, seed=0):
    rng = np.random.default_rng(seed)
    x, z, kind = rng.normal(size=n), rng.normal(size=n), rng.choice(["a", "b", "c"], n)
    frame = pd.DataFrame({"x": x, "z": z, "kind": kind, "y": graded(rng, x + z + (kind == "b"))})
    frame["proxy"], frame["g"] = x + 0.2 * rng.normal(size=n), np.arange(n) % 40
    for name in "x", "kind":
        frame[name] = frame[name].mask(rng.random(n) < 0.25)
    return frame


def stack(name=".imp"):
    frame, rng = table(150).drop(columns=["kind", "proxy", "g"]), np.random.default_rng(1)
    copies = [frame.assign(x=frame.x.fillna(pd.Series(rng.normal(size=150)))) for _ in range(4)]
    return pd.concat([f.assign(**{name: m}) for m, f in enumerate([frame, *copies])]), copies


@pytest.mark.slow
@pytest.mark.parametrize("name", [".imp", "Imputation_", "_mi_m", "_mj"])
def test_a_programs_stack_is_recognised_and_pooled_by_rubins_rules(name):
    frame, copies = stack(name)
    with pytest.warns(UserWarning, match="numbering of imputations"):
        fit = ok.regress("y ~ .", frame)
    each = [ok.regress("y ~ .", copy) for copy in copies]
    for answer in (lambda f: f.coefficients, lambda f: f.average_effects("x"), lambda f: f.means()):
        estimates, errors = (
            np.array([answer(f)[c] for f in each]) for c in ("estimate", "std_error")
        )
        total = np.mean(errors**2, axis=0) + 1.25 * estimates.var(axis=0, ddof=1)
        np.testing.assert_allclose(answer(fit).estimate, estimates.mean(axis=0))
        np.testing.assert_allclose(answer(fit).std_error, np.sqrt(total))
    assert fit.n_rows == 150


@pytest.mark.filterwarnings("ignore:Took")
def test_statas_mlong_equals_its_flong():
    frame, _ = stack("_mi_m")
    frame["_mi_id"] = frame.index + 1
    incomplete = frame._mi_id.isin(frame._mi_id[frame.x.isna()])
    short = frame[(frame._mi_m == 0) | incomplete]
    pd.testing.assert_frame_equal(
        ok.regress("y ~ .", short).coefficients, ok.regress("y ~ .", frame).coefficients
    )


@pytest.mark.slow
def test_any_number_of_cores_gives_the_same_imputations():
    frame = table(3000)
    one, two = (ok.regress("y ~ x + z + kind", frame, impute=6, n_jobs=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one.coefficients, two.coefficients)
    np.testing.assert_allclose(one.coefficients.estimate, [1, 1, 1, 0], atol=0.2)


def test_an_auxiliary_column_brings_back_information_and_stays_out_of_the_model():
    plain, helped = (
        ok.regress("y ~ x + z", table(), impute=20, auxiliary=a) for a in (None, "proxy")
    )
    assert (
        helped.coefficients.missing_information["x"]
        < plain.coefficients.missing_information["x"] / 2
    )
    assert helped.model.feature_names_in_.tolist() == ["x", "z"]


def test_a_curve_is_not_flattened():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    frame = pd.DataFrame(
        {"y": graded(rng, 0.8 * x**2), "x": np.where(rng.random(4000) < 0.4, np.nan, x)}
    )
    found = ok.regress("y ~ x + I(x^2)", frame, impute=5).coefficients
    assert found.estimate.iloc[1] == pytest.approx(0.8, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "given"),
    [
        ("y ~ ns(x, df=3) + z * kind", {}),
        ("y ~ x + kind", {"cluster": "g"}),
        ("y ~ x + kind + (1 | g)", {}),
        ("y ~ x + kind", {"scale": "z", "nonproportional": "z"}),
        ("y ~ x + kind", {"family": "sequential", "link": "cloglog"}),
        ("proxy ~ x + kind", {}),
    ],
)
@pytest.mark.filterwarnings("ignore:Singular")
def test_every_answer_is_pooled_and_saved(formula, given, tmp_path):
    frame = table(200)
    fit = ok.regress(formula, frame, impute=3, **given)
    assert fit.n_rows == 200
    assert set(fit.term_tests().test) == {"pooled Wald F"}
    for answer in fit.contrasts("kind"), fit.probabilities({"x": 0}), fit.win_probability("kind"):
        assert (answer.lower <= answer.estimate).all()
        assert (answer.std_error > 0).all()
    assert fit.predict().notna().all()
    ok.save(fit, tmp_path / "model.skops")
    assert repr(ok.load(tmp_path / "model.skops").summary()) == repr(fit)
    assert "Pooled over 3 imputations" in repr(fit)
    assert "More imputations are needed" in repr(fit)


def test_a_design_keeps_its_degrees_of_freedom():
    frame = survey(np.random.default_rng(0))
    whole = ok.regress("y ~ x + t", frame, **DESIGN)
    fit = ok.regress(
        "y ~ x + t", frame.assign(x=frame.x.mask(frame.index % 4 == 0)), impute=10, **DESIGN
    )
    assert fit.df == whole.df == 40
    assert (fit.coefficients.df < 40).all()
    np.testing.assert_allclose(fit.coefficients.estimate, whole.coefficients.estimate, atol=0.12)


def test_losing_over_a_tenth_names_impute():
    assert "`impute`" in repr(ok.regress("y ~ x", table()))


@pytest.mark.parametrize(
    ("formula", "given", "cause"),
    [
        ("y ~ x", {"impute": 1}, "from 2 to"),
        ("y ~ x", {"impute": True}, "from 2 to"),
        ("y ~ x", {"auxiliary": "z"}, "needs impute"),
        ("y ~ x", {"impute": 2, "weights": "two"}, "Repeat each row"),
        ("y ~ x + (z | g)", {"impute": 2}, "no random slopes"),
        ("y ~ level + (1 | g)", {"impute": 2}, "one value in each group"),
        ("y ~ x", {"imputation": "y"}, "each must have the same rows"),
    ],
)
def test_refusals(formula, given, cause):
    frame = table().assign(two=2, level=lambda f: (f.g % 7 + 0.5).mask(f.x.isna()))
    with pytest.raises(ValueError, match=cause):
        ok.regress(formula, frame, **given)


@pytest.mark.slow
def test_the_page_shows_the_blanks(tmp_path):
    ok.regress("y ~ x + kind", table(), impute=3).save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "patterns of blanks" in page
    assert "Imputed and observed values of kind" in page


@pytest.mark.parametrize("auxiliary", [None, "proxy"])
def test_duplicate_rows_share_their_imputed_values_and_add_no_precision(auxiliary):
    frame = table(300).drop(columns="g")
    frame["z"], frame["y"] = frame.z.mask(frame.index % 7 == 0), frame.y.mask(frame.index % 5 == 0)
    once, twice = (
        ok.regress("y ~ x + z + kind", rows, impute=60, auxiliary=auxiliary)
        for rows in (frame, pd.concat([frame, frame]))
    )
    assert f"{300 if auxiliary else 240} rows are duplicates" in str(twice.summary())
    expected, found = once.coefficients, twice.coefficients
    assert np.all(abs(found.estimate - expected.estimate) < 0.3 * expected.std_error)
    np.testing.assert_allclose(found.std_error, expected.std_error, rtol=0.12)
