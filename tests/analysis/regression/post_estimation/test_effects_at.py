"""Effects at other columns' values: in Python, on the page and from the command."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import ordinalkit as ok
from tests.cli.commands import refusal, succeed
from tests.weekly_trial import WEEKS, weekly_trial

ROWS = weekly_trial(200)
FORMULA = "y ~ arm * week + age"


@pytest.fixture(scope="module")
def fit():
    return ok.regress(FORMULA, ROWS, cluster="id")


@pytest.fixture(scope="module")
def visits():
    return ok.regress(FORMULA, ROWS, subject="id", time="week")


def shares(fit, rows, **values):
    return fit.predict_proba(rows.assign(**values)).mean().to_numpy()


def risks(fit, rows, **values):
    control, drug = (shares(fit, rows, arm=arm, **values) for arm in ("control", "drug"))
    return (drug - control).cumsum()[:-1]


def test_at_holds_a_column_and_by_takes_its_rows(fit):
    held = fit.average_effects("arm", at={"week": [0, 6]}, of="cumulative")
    assert held.week.tolist() == [0, 0, 0, 6, 6, 6]
    assert_allclose(held.estimate, [*risks(fit, ROWS, week=0), *risks(fit, ROWS, week=6)])
    within = fit.average_effects("arm", by="week", of="cumulative")
    assert_allclose(within.estimate, np.ravel([risks(fit, ROWS[ROWS.week == w]) for w in WEEKS]))


def test_the_win_probability_and_a_slope_at_a_value(fit):
    control, drug = (shares(fit, ROWS, arm=arm, week=6) for arm in ("control", "drug"))
    pairs = np.outer(drug, control)
    expected = np.tril(pairs, -1).sum() + np.trace(pairs) / 2
    assert fit.win_probability("arm", at={"week": 6}).estimate.item() == pytest.approx(expected)
    above, below = (shares(fit, ROWS, arm="drug", week=3 + step) for step in (1e-4, -1e-4))
    found = fit.average_effects("week", at={"arm": "drug", "week": 3})
    assert_allclose(found.estimate, (above - below) / 2e-4, rtol=1e-5)


def test_an_effect_at_a_visit_counts_each_subject_once(visits):
    found = visits.average_effects("arm", at={"week": 6}, of="cumulative")
    assert_allclose(found.estimate, risks(visits, ROWS[ROWS.week == 0], week=6))


def test_figures_at_a_value_are_those_of_the_model_centred_there(fit):
    moved = ROWS.assign(week=ROWS.week - 6)
    centred = ok.regress(FORMULA, moved, cluster="id")
    odds = fit.trial_figures("arm", at={"week": 6}).set_index("figure").loc["odds ratio"]
    expected = centred.summary().coefficients.loc["arm=drug", ["odds_ratio", "odds_lower"]]
    assert_allclose(odds[["estimate", "lower"]].astype(float), expected, rtol=1e-4)
    free = ok.regress(FORMULA, moved, cluster="id", nonproportional="arm * week").coefficients
    cuts = fit.slopes_by_cut("arm", at={"week": 6})
    assert_allclose(cuts.estimate, [np.log(odds.estimate), *free.estimate[:3]], rtol=1e-4)
    assert fit.slopes_by_cut("arm").week.unique().tolist() == WEEKS
    assert_allclose(fit.subgroups("arm", "week").estimate.iloc[-1], odds.estimate)


def test_the_plots_say_where_they_hold(fit, visits):
    def labels(ax):
        return [" ".join(each.get_text().split()) for each in ax.get_yticklabels()]

    assert "arm=drug, at week = 0" in labels(fit.plot_coefficients(ax=Figure().subplots()))
    at = {"week": 6}
    for ax in (
        fit.plot_coefficients(at=at, ax=Figure().subplots()),
        fit.plot_odds_by_cut("arm", at=at, ax=Figure().subplots()),
    ):
        assert labels(ax)[0] == "arm: control to drug, at week = 6"
    assert fit.plot_effects("arm", at=at, ax=Figure().subplots()).get_title() == "week = 6"
    drawn = visits.plot_differences("arm", ax=Figure().subplots()).lines[1].get_ydata()
    table = visits.average_effects("arm", at={"week": WEEKS}, of="cumulative")
    assert_allclose(drawn, table.estimate[table.level == 1])


def test_the_findings_lead_with_the_last_visit(visits):
    figures = visits.trial_figures("arm", at={"week": 6}).set_index("figure").estimate
    first = visits.findings()[0]
    assert first.startswith("At the last visit (week = 6), against arm = control, drug")
    assert f"is {figures['odds ratio']:.2f}" in first
    assert visits.findings(at={"week": 3})[0].startswith("At week = 3,")


@pytest.mark.parametrize("terms", ["arm * after", "week + arm * after"])
def test_a_column_that_the_time_settles_is_taken_at_the_last_visit(terms):
    rows = ROWS.assign(after=np.where(ROWS.week > 0, "yes", "no"))
    first, *others = ok.regress(f"y ~ {terms}", rows, subject="id", time="week").findings()
    assert first.startswith("At the last visit")
    assert "after = yes" in first
    assert others[0].startswith("The model explains")


def test_effects_are_said_to_be_over_all_visits_only_if_several_are_fitted():
    whole, last = (
        ok.regress("y ~ arm", ROWS, subject="id", time="week", subset=subset).findings()[0]
        for subset in (None, "week == 6")
    )
    assert "one figure for all visits" in whole
    assert last.startswith("The model explains")


def test_a_transition_model_leads_with_its_occupancies():
    fit = ok.regress("y ~ previous() + arm", ROWS, subject="id", time="week")
    lowest = fit.occupancy(differences=True).query("week == 6 and level == 1").estimate.item()
    assert f"y is 1 is {lowest:.2f}" in fit.findings()[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "formula",
    ["y ~ arm * sqrt(week) + (1 | id)", "y ~ arm * factor(week)", "y ~ arm * (week + age)"],
)
def test_the_page_gives_no_effect_averaged_over_a_modifier(formula, tmp_path):
    fit = ok.regress(formula, ROWS)
    fit.save(tmp_path)
    figures = pd.read_csv(tmp_path / "trial_figures.csv").query("column == 'arm'")
    assert figures.week.unique().tolist() == WEEKS
    last = figures[figures["at"] == figures["at"].iloc[-1]]
    at = last[[name for name in ("week", "age") if name in last]].iloc[0].to_dict()
    assert_allclose(last.estimate, fit.trial_figures("arm", at=at).estimate)
    assert "at week = 6" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_commands_flags_print_effects_and_contrasts(visits, tmp_path):
    ROWS.to_csv(path := tmp_path / "trial.csv", index=False)
    words = "regress", path, FORMULA, "--subject", "id", "--time", "week"
    printed = succeed(*words, "--effects", "arm", "--at", "week=3", "--contrasts", "arm").stdout
    assert f"{visits.win_probability('arm', at={'week': 3}).estimate.item():.4f}" in printed
    assert "drug - control, at week = 3" in printed
    assert "COLUMN=VALUES" in refusal(*words, "--at", "6")
    assert "--by needs --effects" in refusal(*words, "--by", "week")


def test_a_column_has_one_role(fit):
    for given, message in [
        ({"at": {"arm": "drug"}}, "the column that changes"),
        ({"at": {"week": 6}, "by": "week"}, "in both"),
        ({"by": "age"}, "too many for subgroups"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.average_effects("arm", **given)
