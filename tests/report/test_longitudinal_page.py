"""The blocks and the pictures of occupancies and tipping points."""

import matplotlib.pyplot as plt
from numpy.testing import assert_allclose

import ordinalkit as ok
from benchmarks.visit_tables import dropout_trial, markov_trial
from ordinalkit.report.document import html
from ordinalkit.report.regression.longitudinal import longitudinal_report


def test_a_transition_model_gets_its_levels_over_time():
    rows = markov_trial(80, 4, 4, seed=0)
    fit = ok.regress("y ~ previous() + arm", rows, subject="id", time="day", absorbing=4)
    blocks, tables = longitudinal_report(fit._analysis, 0.95, time_in="1,2")
    difference = fit.time_in([1, 2])["estimate"].iloc[-1]
    assert f"drug - control, is {difference:.3g}" in html("", blocks)
    assert len(tables["occupancy"]) == 2 * 3 * 4
    heights = [bar.get_height() for bar in fit.plot_occupancy()[0].patches]
    assert_allclose(sorted(heights), sorted(tables["occupancy"]["estimate"][:12]))
    assert len(fit.plot_time_in(1).lines) == 2
    plt.close("all")


def test_a_tipping_point_is_stated_and_drawn():
    fit = ok.regress("last ~ arm", dropout_trial(300, seed=0), impute=3, auxiliary="middle")
    blocks, tables = longitudinal_report(fit._analysis, 0.95, tipping_point="arm")
    delta = tables["tipping_point"].query("tipping_point")["delta"].item()
    assert f"a shift of {delta:+g}" in html("", blocks)
    assert fit.plot_tipping_point("arm").lines[-1].get_xdata()[0] == delta
    plt.close("all")
