import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import ordinalkit as ok
from ordinalkit.solvers.mixed import factor
from tests.analysis.regression.mixed.ratings import ratings

ROWS = ratings(slope=0.7, item=0.7)
SINGLE = "y ~ x + arm + (1 | judge)"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("(1 | panel/seat)", "(1 | judge) + (1 | panel)"),
        ("(1 | panel:seat)", "(1 | factor(judge))"),
        ("(x || judge)", "(1 | judge) + (0 + x | judge)"),
        ("(x | judge)", "(1 + I(2000 + 100 * x) | judge)"),
        ("(arm | item)", "(0 + arm | item)"),
    ],
)
@pytest.mark.filterwarnings("ignore:Singular")
def test_two_ways_to_write_a_model_agree(one, other):
    # A grid's orientation follows the columns, so only Laplace's figures agree to the last digits.
    a, b = (ok.regress(f"y ~ x + arm + {t}", ROWS, quadrature_points=1) for t in (one, other))
    assert a.converged
    assert a.aic == pytest.approx(b.aic, abs=1e-5)
    assert_allclose(a.coefficients.iloc[:, :2], b.coefficients.iloc[:, :2], atol=1e-3)


def test_a_dot_leaves_out_the_groups():
    fit = ok.regress("y ~ . + (1 | judge)", ROWS[["y", "x", "judge"]])
    assert list(fit.coefficients.index) == ["x"]


def test_a_simulation_recovers_its_parameters():
    rows = ratings(300, 20, judge=1.0, slope=0.5)
    fit = ok.regress("y ~ x + arm + (x | judge)", rows)
    table, spread = fit.coefficients, fit.variance_components
    assert (abs(table["estimate"] - [0.8, 0.5]) < 3 * table["std_error"]).all()
    assert (abs(spread["std_dev"] - [1.0, 0.5]) < 3 * spread["std_error"]).all()
    assert spread["n_groups"].tolist() == [300, 300]


@pytest.mark.parametrize("points", [1, 5])
def test_counts_are_repeated_rows(points):
    rows = ROWS.assign(n=np.arange(len(ROWS)) % 3)
    counted = ok.regress(SINGLE, rows, weights="n", quadrature_points=points)
    repeated = ok.regress(SINGLE, rows.loc[rows.index.repeat(rows["n"])], quadrature_points=points)
    assert counted.bic == pytest.approx(repeated.bic)
    assert_allclose(counted.covariance, repeated.covariance, atol=1e-5)
    assert_allclose(counted.random_effects["judge"], repeated.random_effects["judge"], atol=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {"thresholds": "equidistant", "link": "cloglog"},
        {"thresholds": "symmetric", "nonproportional": "arm", "link": "probit"},
        {"scale": "age", "nonproportional": "x"},
    ],
)
def test_the_reported_estimates_give_the_reported_likelihood(settings):
    rows = ROWS.assign(age=60 + 5 * ROWS["panel"], shift=ROWS["seat"] / 9)
    fit = ok.regress(SINGLE + " + offset(shift)", rows, quadrature_points=15, **settings)
    assert fit.converged
    deviation, grid = fit.variance_components["std_dev"].item(), np.linspace(-6, 6, 61)
    moved = pd.concat([rows.assign(shift=rows["shift"] + deviation * u) for u in grid])
    chances = fit.predict_proba(moved, groups="typical").to_numpy()
    own = np.log(chances[np.arange(len(moved)), moved["y"] - 1]).reshape(len(grid), 30, 12)
    weights = 0.2 * stats.norm.pdf(grid)[:, None]
    expected = special.logsumexp(own.sum(axis=2), b=weights, axis=0).sum()
    assert fit.log_likelihood == pytest.approx(expected, abs=1e-4)


def test_the_errors_of_the_variances_do_not_depend_on_the_units():
    a, b = (ok.regress(f"y ~ x + ({slope} | judge)", ROWS) for slope in ("x", "I(x / 10)"))
    units = np.array([1, 1, 1, 1, 1, 10, 1])
    assert_allclose(b.covariance, a.covariance * np.outer(units, units), rtol=1e-2, atol=1e-5)


def test_the_intraclass_correlation_counts_the_groups_around_a_group():
    rows = ROWS.assign(y=np.minimum(ROWS["y"] + (ROWS["panel"] < 2), 4))
    table = ok.regress("y ~ x + (1 | panel/seat) + (1 | item)", rows).variance_components
    panel, seat, item = table["std_dev"] ** 2
    total = panel + seat + item + np.pi**2 / 3
    assert_allclose(table["icc"], np.array([panel, panel + seat, item]) / total)


def test_a_variance_at_zero_is_a_singular_fit_with_the_fixed_models_errors():
    rows = ratings(judge=0)
    with pytest.warns(UserWarning, match=r"Singular fit: the variance of \(1 \| judge\)"):
        fit = ok.regress(SINGLE, rows)
    assert fit.converged
    assert fit.variance_components["std_dev"].item() == 0
    assert_allclose(fit.coefficients, ok.regress("y ~ x + arm", rows).coefficients, atol=1e-3)
    assert fit.variance_tests()["p_value"].item() == 1
    limits = fit.summary("profile").variance_components.iloc[0]
    assert limits["lower"] == 0 < limits["upper"] < 1
    assert_allclose(fit.probabilities()["std_error"], 0.02, atol=0.01)


def test_a_correlation_at_one_is_a_singular_fit():
    with pytest.warns(UserWarning, match=r"correlation is estimated as [+-]1\..* write \|\|"):
        fit = ok.regress("y ~ x + (x | judge)", ratings(seed=2))
    assert abs(fit.variance_components.iloc[1, -1]) == pytest.approx(1)
    assert 0 < fit.coefficients["std_error"].item() < 0.2
    assert "Singular fit" in str(fit)


def test_aliased_and_separating_columns_are_still_reported():
    rows = ROWS.assign(twice=2 * ROWS["x"], top=(ROWS["y"] == 4) & (ROWS["seat"] == 0))
    fit = ok.regress("y ~ x + twice + (1 | judge)", rows)
    assert fit.summary().aliased == ["twice"]
    assert fit.aic == pytest.approx(ok.regress("y ~ x + (1 | judge)", rows).aic)
    with pytest.warns(UserWarning, match="Separation.*top"):
        fit = ok.regress("y ~ x + top + (1 | judge)", rows)
    assert not fit.converged
    assert fit.coefficients.loc["x", "std_error"] < 0.2


@pytest.mark.parametrize(
    ("terms", "settings", "message"),
    [
        ("(1 | one)", {}, "'one' has one level"),
        ("(1 | row)", {}, "'row' has one row for each of its 360 levels"),
        ("(1 | judge) + (1 | panel:seat)", {}, r"variances of \(1 \| panel:seat\).*repeat"),
        ("(I(panel > 2) | judge)", {}, "varies within the groups"),
        ("(second | pair)", {}, "more rows in a group"),
        ("(one | judge)", {}, "'one' is constant"),
        ("(1 | alike)", {}, "'y' never varies within a level of 'alike'"),
        ("(0 | judge)", {}, "what varies"),
        ("(1 | 1)", {}, "name the groups"),
        ("(1 | log(x))", {}, "must be a column"),
        ("(1 | judeg)", {}, "Did you mean 'judge'"),
        ("(1 | y)", {}, "is the response"),
        ("(open(x) | judge)", {}, "open"),
        ("(factor(pair) | judge)", {}, "limit is 30"),
        ("(1 | judge)", {"sampling_weights": "one"}, "sampling_weights.* can't be combined"),
        ("(1 | judge)", {"cluster": "panel"}, "cluster.* can't be combined"),
        ("(1 | judge)", {"robust": True}, "robust.* can't be combined"),
        ("(1 | judge)", {"family": "sequential"}, "cumulative family"),
        ("(1 | judge)", {"quadrature_points": 0}, "from 1 to 100"),
        ("(x + arm | judge)", {"quadrature_points": 5}, "one or two random effects"),
        ("(1 | judge) + (1 | item)", {"quadrature_points": 5}, "a single grouping"),
        ("arm", {"quadrature_points": 5}, "one or two random effects"),
    ],
)
def test_what_cannot_be_fitted_is_refused(terms, settings, message):
    rows = ROWS.assign(one=1, row=ROWS.index, pair=ROWS.index // 2, second=ROWS.index % 2)
    rows["alike"] = 10 * rows["y"] + rows["seat"]
    with pytest.raises(ValueError, match=message):
        ok.regress(f"y ~ x + {terms}", rows, **settings)


def test_groups_crossed_past_the_limit_are_refused_before_any_fit(monkeypatch):
    monkeypatch.setattr(factor, "MAX_DENSE", 100)
    monkeypatch.setattr("ordinalkit.analysis.regression.fitters.fixed.FixedEffects.fit", None)
    rows = pd.DataFrame(np.random.default_rng(0).integers(0, [4, 900, 900], (4000, 3)))
    with pytest.raises(ValueError, match=r"'a', 'b' .* dense block"):
        ok.regress("y ~ (1 | a) + (1 | b)", rows.set_axis(["y", "a", "b"], axis=1))


def test_progress_is_reported_and_can_interrupt(monkeypatch, capsys):
    steps = []
    fit = ok.regress(SINGLE, ROWS, progress=lambda *step: steps.append(step))
    assert steps[-1] == (len(steps), pytest.approx(fit.log_likelihood))
    ok.regress(SINGLE, ROWS)
    monkeypatch.setattr("ordinalkit.workflows.regress.call._QUIET_SECONDS", 0)
    ok.regress(SINGLE, ROWS, progress=False)
    assert capsys.readouterr().err == ""
    ok.regress(SINGLE, ROWS)
    assert "step 2, log-likelihood" in capsys.readouterr().err

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ok.regress(SINGLE, ROWS, progress=interrupt)
