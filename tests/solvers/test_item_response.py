"""The item response and factor solvers, against numerical integration and differences."""

import numpy as np
import pytest
from scipy import optimize, stats

from ordinalkit.solvers.factors.polychoric import Polychoric
from ordinalkit.solvers.item_response import curves
from ordinalkit.solvers.item_response.answers import Answers
from ordinalkit.solvers.item_response.fit import fit_items
from ordinalkit.solvers.item_response.likelihood import MarginalLikelihood
from tests.questionnaires import questionnaire


def ranked(n_rows, **settings):
    ranks = questionnaire(n_rows, blanks=0.1, **settings).fillna(0).to_numpy(int) - 1
    ranks[:, 0] = np.where(ranks[:, 0] < 0, -1, ranks[:, 0] > 1)
    return Answers(ranks, ranks.max(axis=0) + 1)


def fitted(family, answers, groups=None):
    start = [curves.starting_values(family, np.full(k, 1 / k), 0.5) for k in answers.n_levels]
    return fit_items(family, answers, np.ones(len(answers)), start, groups)


@pytest.mark.parametrize("family", ["cumulative", "adjacent"])
def test_the_information_is_the_gradients_slope(family):
    fit = fitted(family, ranked(300, slopes=(1.5, 1, 2)), groups=np.arange(300) % 3)
    at = fit.point.parameters
    slopes = optimize.approx_fprime(at, lambda x: fit.likelihood.at(x).gradient, 1e-6)
    assert fit.converged
    np.testing.assert_allclose(
        np.diag(fit.inverse_information), np.diag(np.linalg.inv(-slopes)), rtol=5e-3
    )


@pytest.mark.parametrize(
    ("n_rows", "n_items"), [(1000, 25), (6000, 4), pytest.param(10_000, 25, marks=pytest.mark.slow)]
)
def test_the_projected_information_gives_the_exact_errors(n_rows, n_items):
    fit = fitted("cumulative", ranked(n_rows, slopes=np.linspace(0.8, 2.5, n_items)))
    exact = fit.likelihood.complete_information(fit.point)
    exact -= fit.likelihood.exact_missing_information(fit.point)
    errors = np.sqrt([np.diag(fit.inverse_information), np.diag(np.linalg.inv(exact))])
    np.testing.assert_allclose(*errors, rtol=5e-3)


def test_single_precision_for_many_rows_gives_the_fit_of_their_counts():
    few = ranked(2000)
    many = fitted("cumulative", Answers(np.tile(few.ranks, (5, 1)), few.n_levels))
    exact = fitted("cumulative", few)
    assert many.log_likelihood == pytest.approx(5 * exact.log_likelihood, abs=5e-3)
    np.testing.assert_allclose(many.parameters, exact.parameters, atol=2e-3)


def test_a_long_test_gets_nodes_that_are_fine_enough():
    answers = ranked(300, slopes=[3.0] * 60)
    fit = fitted("cumulative", answers)
    dense = MarginalLikelihood("cumulative", answers, np.ones(300), None, np.linspace(-6, 6, 601))
    assert len(fit.likelihood.nodes) > 100
    assert dense.at(fit.point.parameters).log_likelihood == pytest.approx(
        fit.log_likelihood, abs=1e-3
    )


def test_a_polychoric_correlation_maximises_its_tables_likelihood():
    ranks = questionnaire(300, slopes=(3, 4)).to_numpy(int) - 1
    rows, columns = (
        stats.norm.ppf(np.cumsum([0, *np.bincount(own)]) / 300).clip(-9, 9) for own in ranks.T
    )
    table = stats.contingency.crosstab(*ranks.T).count

    def loss(rho):
        normal = stats.multivariate_normal(cov=[[1, rho], [rho, 1]])
        corners = normal.cdf(np.dstack(np.meshgrid(rows, columns, indexing="ij")))
        return -np.sum(table * np.log(np.diff(np.diff(corners).T).T.clip(1e-12)))

    best = optimize.minimize_scalar(loss, bounds=(0, 0.95)).x
    found = Polychoric(Answers(ranks, [5, 5]), np.ones(300)).matrix[0, 1]
    assert found == pytest.approx(best, abs=1e-3)


def test_a_rows_influence_is_the_correlations_slope_in_its_weight():
    answers, weights = ranked(20_000, slopes=(1.5, 1, 2)), np.ones(20_000)
    gradient = np.array([[0, 1, 0], [1, 0, 2], [0, 2, 0.0]])
    base = Polychoric(answers, weights)
    influence = base.influence([gradient])[:, 0]
    for row in range(8):
        moved = Polychoric(answers, weights + (np.arange(20_000) == row)).matrix - base.matrix
        assert np.sum(moved * gradient) / 2 == pytest.approx(influence[row], abs=6e-6, rel=0.05)
