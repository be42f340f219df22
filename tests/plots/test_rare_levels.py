import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import ordinalkit as ok
from ordinalkit.plots import style
from ordinalkit.plots.dependence import dependence_curve


def rare_rows(n=4000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 1))
    return X, np.searchsorted([2.0, 2.1, 4.5], X[:, 0] + rng.logistic(size=n))


def test_a_dates_trend_and_season_are_apart():
    rng = np.random.default_rng(0)
    days = rng.integers(3650, size=3000)
    X = pd.DataFrame({"day": pd.Timestamp("1990") + pd.to_timedelta(days, unit="D")})
    y = (2 * np.cos(2 * np.pi * days / 365.25) + rng.logistic(size=3000) > 0).astype(int)
    model = make_pipeline(ok.PrepareColumns(), ok.POM(alpha=1)).fit(X, y)
    trend, season = (dependence_curve(model, X, 0, part, None) for part in ("trend", "season"))
    assert np.ptp(trend.shares[:, 1]) < 0.06
    assert season.shares[0, 1] > 0.8 > 0.2 > season.shares[6, 1]
    ax = ok.plots.partial_dependence(model, X, "day", dates="season", ax=style.new_axes())
    assert ax.get_xticklabels()[0].get_text() == "Jan"


@pytest.mark.parametrize("model", [ok.POM(decision="qwk"), ok.POM(decision="mode")])
def test_the_projection_has_the_cuts_in_use_and_names_what_they_skip(model):
    X, y = rare_rows()
    model.fit(X, y)
    ax = ok.plots.projection(model, X, y, ax=style.new_axes())
    lines = sorted(line.get_xdata()[0] for line in ax.lines)
    bands, predicted = np.searchsorted(lines, model.project(X)), model.predict(X)
    assert bands.tolist() == np.unique(predicted, return_inverse=True)[1].tolist()
    never = ", ".join(map(str, sorted({0, 1, 2, 3} - set(predicted))))
    assert ax.get_title("left") == (f"Never predicted: {never}" if never else "")


def test_logit_axes_spread_a_rare_levels_points():
    X, y = rare_rows(40_000)
    ax = ok.plots.calibration(ok.POM().fit(X, y), X, y, kind="logit", ax=style.new_axes())
    predicted, observed = ax.lines[-1].get_data()
    assert ax.get_xscale() == "logit"
    assert predicted.max() > 5 * predicted.min()
    assert observed == pytest.approx(predicted, rel=0.3)
