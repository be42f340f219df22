"""The banded and the stacked solvers, against the dense one."""

import numpy as np
import pytest

from ordinalkit.core.links import LINKS
from ordinalkit.solvers.link import banded
from ordinalkit.solvers.link.banded import BandedLikelihood
from ordinalkit.solvers.link.batched import fit_stacked
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.fit import LinkSolver
from ordinalkit.solvers.link.layout import Covariates, ParameterLayout
from ordinalkit.solvers.link.thinned import ReducedThresholds


def measured(n_rows, n_columns=3, decimals=1):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_columns)) * 2 + 5
    y = (X @ np.linspace(0.5, -0.3, n_columns) + random.logistic(size=n_rows)).round(decimals)
    return X, np.unique(y, return_inverse=True)[1], random.uniform(0.5, 2, n_rows)


def dense(X, ranks, weights, link="logit", offset=None):
    layout = ParameterLayout(ranks.max() + 1, X.shape[1], np.array([], int), link=link)
    likelihood = ExtendedLikelihood(layout, Covariates(X, None, offset), ranks, weights)
    return likelihood, LinkSolver(likelihood, 1e-9, 200).fit()


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("n_columns", [0, 3])
def test_the_optimum_is_that_of_the_dense_solver(link, n_columns):
    rows, offset = measured(60, n_columns, 0), np.linspace(0, 1, 60)
    result = BandedLikelihood(*rows, LINKS[link], offset).maximise(1e-9, 200)
    assert result.status == "converged"
    assert result.point.position == pytest.approx(dense(*rows, link, offset)[1].position, abs=1e-6)


def test_blocks_are_eliminated_as_the_whole(monkeypatch):
    likelihood = BandedLikelihood(*measured(1026, decimals=9), LINKS["logit"])
    point = likelihood.maximise(1e-2, 2).point
    monkeypatch.setattr(banded, "_BLOCK_VALUES", 1)  # which leaves a last block of one threshold
    step = point.hessian.solve(point.gradient, likelihood.free)
    assert point.hessian @ step == pytest.approx(point.gradient, abs=1e-11)


@pytest.mark.parametrize("link", LINKS)
def test_a_pilot_changes_only_the_start(monkeypatch, link):
    likelihood = BandedLikelihood(*measured(2000, decimals=9), LINKS[link])
    cold = likelihood.maximise(1e-8, 200)
    monkeypatch.setattr(banded, "_PILOT_ROWS", 500)
    warm = likelihood.maximise(1e-8, 200)
    assert cold.status == warm.status == "converged"
    assert warm.point.position[-3:] == pytest.approx(cold.point.position[-3:], abs=1e-6)


def test_aliased_slopes_stay_at_0_and_separation_is_seen():
    X, ranks, weights = measured(80)
    wide = np.column_stack((X, X[:, 0] - X[:, 1], np.ones(80)))
    result = BandedLikelihood(wide, ranks, weights, LINKS["logit"]).maximise(1e-9, 200)
    assert result.point.position[-5:-2] == pytest.approx(dense(X, ranks, weights)[1].position[-3:])
    assert not result.point.position[-2:].any()
    apart = BandedLikelihood((ranks[:, None] > 20) * 1.0, ranks, weights, LINKS["logit"])
    assert apart.maximise(1e-8, 200).status == "unbounded"


@pytest.mark.parametrize("kept", [[0], [3, 4, 11, 30], [0, 17, -1], slice(None)])
def test_thinning_keeps_the_whole_models_covariances(kept):
    rows = measured(90)
    whole, fit = dense(*rows)
    likelihood, covariance = BandedLikelihood(*rows, LINKS["logit"]), np.linalg.inv(fit.information)
    n_cuts, kept = likelihood.n_cuts, np.arange(likelihood.n_cuts)[kept]
    thinned = ReducedThresholds(likelihood, likelihood.maximise(1e-9, 200).point, kept)
    small, places = np.linalg.inv(thinned.information), np.append(kept, n_cuts + np.arange(3))
    assert small == pytest.approx(covariance[np.ix_(places, places)], abs=1e-7)

    by_cut = np.random.default_rng(1).normal(size=(2, n_cuts))
    gradient, rest = thinned.carry(by_cut)
    expected = by_cut @ covariance[:n_cuts, :n_cuts] @ by_cut.T
    assert gradient @ small @ gradient.T + rest @ by_cut.T == pytest.approx(expected, rel=1e-6)

    scores, efficient = (
        np.vstack([u for _, u in each.scores(fit.position)]) for each in (whole, thinned)
    )
    influence = efficient @ small @ gradient.T + thinned.influence(rest)
    assert influence == pytest.approx(scores @ covariance[:, :n_cuts] @ by_cut.T, abs=1e-6)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_stacked_fits_are_single_fits_or_say_that_they_failed(link):
    X, ranks, _ = measured(120)
    X, ranks = (X - X.mean(axis=0)) / X.std(axis=0), 3 * ranks // (ranks.max() + 1)
    weights = np.random.default_rng(0).multinomial(120, np.full(120, 1 / 120), 4).astype(float)
    weights[2, ranks == 1] = 0
    stack = np.stack([X, -X[:, ::-1], X, X[:, [0, 1, 1]]])
    start = dense(X, ranks, np.ones(120), link)[1].position
    positions, reached, _ = fit_stacked(stack, ranks, weights, start, LINKS[link])
    assert reached.tolist() == [True, True, False, False]
    for i in (0, 1):
        likelihood, fit = dense(stack[i], ranks, weights[i], link)
        to_units = likelihood.layout.to_units(likelihood.design.centre, likelihood.spread)
        assert positions[i] == pytest.approx(to_units @ fit.position, abs=1e-6)
