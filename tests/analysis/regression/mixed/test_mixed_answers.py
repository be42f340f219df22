from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import ordinalkit as ok
from ordinalkit.workflows.predict import predict_table
from tests.analysis.regression.mixed.ratings import ratings

ROWS = ratings(slope=0.7, item=0.7)
FORMULA = "y ~ x + arm + (x | judge) + (1 | item)"


@pytest.fixture(scope="module")
def fit():
    return ok.regress(FORMULA, ROWS)


def latent(fit, row):
    return fit.coefficients["estimate"] @ [row.x, row.arm == "treated"]


def levels(fit, shift):
    return np.diff(special.expit(fit.thresholds["estimate"] - shift), prepend=0, append=1)


def averaged(fit, shift, variance):
    def weighted(t):
        return levels(fit, shift + np.sqrt(variance) * t) * stats.norm.pdf(t)

    return integrate.quad_vec(weighted, -8, 8, epsabs=1e-9)[0]


def test_predictions_for_known_typical_average_and_unseen_groups(fit):
    rows, row = ROWS.iloc[[40]], next(ROWS.iloc[[40]].itertuples())
    intercept, slope, item = fit.variance_components["std_dev"]
    covariance = fit.variance_components.iloc[1, -1] * intercept * slope
    judges = intercept**2 + 2 * covariance * row.x + (slope * row.x) ** 2
    own_judge = fit.random_effects["judge"].loc[row.judge].iloc[:2] @ [1, row.x]
    own_item = fit.random_effects["item"].loc[row.item, "(Intercept)"]
    shift = latent(fit, row)

    def predicted(rows, **options):
        return fit.predict_proba(rows, **options).iloc[0]

    assert_allclose(predicted(rows), levels(fit, shift + own_judge + own_item))
    assert_allclose(predicted(rows[["x", "arm"]], groups="typical"), levels(fit, shift))
    everyone = averaged(fit, shift, judges + item**2)
    assert_allclose(predicted(rows, groups="average"), everyone, atol=1e-7)
    assert_allclose(fit.probabilities(rows[["x", "arm"]])["estimate"], everyone, atol=1e-7)
    for new in (rows.assign(judge="new"), rows.assign(judge=None), rows.drop(columns="judge")):
        with pytest.warns(UserWarning, match=r"1 of the rows have no 'judge'.* averaged"):
            assert_allclose(predicted(new), averaged(fit, shift + own_item, judges), atol=1e-7)
    with pytest.raises(ValueError, match=r"groups.* must be one of"):
        predicted(rows, groups="all")


def test_an_average_stays_exact_with_a_large_variance():
    fit = ok.regress("y ~ x + arm + (1 | judge)", ratings(judge=6))
    row, variance = next(ROWS.itertuples()), fit.variance_components["std_dev"].item() ** 2
    found = fit.predict_proba(ROWS[:1], groups="average").iloc[0]
    assert variance > 16
    assert_allclose(found, averaged(fit, latent(fit, row), variance), atol=1e-7)


def test_a_column_can_be_a_number_and_a_group():
    fit = ok.regress("y ~ item + (1 | item)", ROWS)
    shift = 3 * fit.coefficients["estimate"].item() + fit.random_effects["item"].iloc[3, 0]
    assert_allclose(fit.predict_proba(pd.DataFrame({"item": [3]})).iloc[0], levels(fit, shift))


def test_the_gradients_of_averaged_probabilities_agree_with_finite_differences():
    analysis = ok.regress(FORMULA, ROWS, scale="arm", nonproportional="x")._analysis
    data, record = analysis.sample.X[:7], analysis.fit

    def linearise(estimates, weights=None):
        moved = replace(record, estimates=estimates)
        return analysis.fitter.linearise(moved, data, analysis.designs.rows(data), weights)

    gradient, steps = linearise(record.estimates)[1], 1e-6 * np.eye(len(record.estimates))
    ahead, behind = ([linearise(record.estimates + s * h)[0] for h in steps] for s in (1, -1))
    assert_allclose(np.moveaxis(gradient, 2, 0), np.subtract(ahead, behind) / 2e-6, atol=1e-6)
    assert_allclose(linearise(record.estimates, np.ones(7))[1], gradient.sum(axis=0), atol=1e-12)


@pytest.mark.parametrize("groups", ["average", "typical"])
def test_average_effects_are_differences_of_predictions(fit, groups):
    control, treated = (
        fit.predict_proba(ROWS.assign(arm=arm), groups=groups).mean()
        for arm in ("control", "treated")
    )
    assert_allclose(fit.average_effects("arm", groups=groups)["estimate"], treated - control)
    low, high = (
        fit.predict_proba(ROWS.assign(x=ROWS["x"] + h), groups=groups).mean() for h in (-1e-4, 1e-4)
    )
    found = fit.average_effects("x", groups=groups)["estimate"]
    assert_allclose(found, (high - low) / 2e-4, atol=1e-5)


def test_terms_are_tested_with_the_random_effects_kept(fit):
    narrow = ok.regress(FORMULA.replace(" + arm", ""), ROWS)
    statistic = 2 * (fit.log_likelihood - narrow.log_likelihood)
    for test in (fit.term_tests().loc["arm"], fit.compare(narrow).iloc[1]):
        assert test["p_value"] == pytest.approx(stats.chi2.sf(statistic, 1), rel=1e-4)
    assert fit.contrasts("arm")["std_error"].item() == fit.coefficients["std_error"].iloc[1]
    for test, name in ((fit.scale_test, "scale"), (fit.proportional_odds_test, "nonproportional")):
        statistic = 2 * (
            ok.regress(FORMULA, ROWS, **{name: "arm"}).log_likelihood - fit.log_likelihood
        )
        assert test().loc["arm", "statistic"] == pytest.approx(statistic, abs=1e-4)


@pytest.mark.parametrize(
    ("terms", "name", "degrees"),
    [
        ("(x | judge)", "(1 | item)", [0, 1]),
        ("(1 | judge) + (1 | item)", "x in (1 + x | judge)", [1, 2]),
        ("(1 | item)", "(1 + x | judge)", [2, 3]),
        ("(x || judge) + (1 | item)", None, [1]),
    ],
)
def test_a_variance_is_tested_on_the_boundary(fit, terms, name, degrees):
    narrow = ok.regress(f"y ~ x + arm + {terms}", ROWS)
    laplace = ok.regress(f"y ~ x + arm + {terms}", ROWS, quadrature_points=1)  # as `fit` has
    statistic = 2 * (fit.log_likelihood - laplace.log_likelihood)
    expected = np.mean([stats.chi2.sf(statistic, df) if df else 0 for df in degrees])
    assert narrow.compare(fit)["p_value"].iloc[1] == pytest.approx(expected, rel=1e-4)
    if name:
        assert fit.variance_tests().loc[name, "p_value"] == pytest.approx(expected, rel=1e-4)


def test_models_that_cannot_be_compared_get_no_test():
    judges = ok.regress("y ~ x + (1 | judge)", ROWS, quadrature_points=1)
    for other in ("y ~ x + arm + (1 | item)", "y ~ x * arm"):
        assert "not nested" in judges.compare(ok.regress(other, ROWS))["note"].iloc[1]
    with pytest.raises(ValueError, match="same `quadrature_points`"):
        judges.compare(ok.regress("y ~ x + arm + (1 | judge)", ROWS, quadrature_points=5))
    with pytest.raises(ValueError, match="'judge' names groups"):
        judges.probabilities({"judge": "J001"})


def test_profile_intervals_are_in_the_columns_units():
    rows = ROWS.assign(x=100 * ROWS["x"])
    fit = ok.regress("y ~ x + (x || judge)", rows, small_sample=False)
    summary = fit.summary("profile")
    rows["held"] = rows["x"] * summary.coefficients["upper"].item()
    held = ok.regress("y ~ offset(held) + (x || judge)", rows)
    assert 2 * (fit.log_likelihood - held.log_likelihood) == pytest.approx(3.8415, abs=2e-3)
    table = summary.variance_components
    assert ((table["upper"] - table["lower"]) / table["std_error"]).between(3, 6).all()


def test_a_saved_model_predicts_and_summarises(fit, tmp_path):
    ok.save(fit.model, tmp_path / "model.skops")
    assert str(ok.load(tmp_path / "model.skops").summary()) == str(fit)
    rows = ROWS[:3].assign(judge=["J000", "new", None])
    rows.to_csv(tmp_path / "new.csv", index=False)
    with pytest.warns(UserWarning, match="judge"):
        found = predict_table(tmp_path / "model.skops", tmp_path / "new.csv").table
    with pytest.warns(UserWarning, match="2 of the rows have no 'judge'"):
        assert_allclose(found.filter(like="probability"), fit.predict_proba(rows))


def test_the_folder_has_the_random_effects(tmp_path):
    fit = ok.regress("y ~ (1 | judge)", ROWS)
    fit.save(tmp_path)
    modes = pd.read_csv(tmp_path / "random_effects.csv", index_col="level")
    assert_allclose(modes[["mode", "std_error"]], fit.random_effects["judge"])
    assert pd.read_csv(tmp_path / "variance_components.csv")["group"].tolist() == ["judge"]
    assert "for each judge" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_caterpillar_plot_sorts_the_groups(fit):
    assert len(fit.plot_random_effects()) == 3
    ax, modes = fit.plot_random_effects("item"), fit.random_effects["item"]["(Intercept)"]
    assert_allclose(ax.lines[-1].get_xdata(), modes.sort_values())
    assert [int(label.get_text()) for label in ax.get_yticklabels()] == [*modes.sort_values().index]
    with pytest.raises(ValueError, match="Did you mean 'item'"):
        fit.plot_random_effects("items")
    plt.close("all")
