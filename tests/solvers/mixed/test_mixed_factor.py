import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordinalkit.solvers.mixed import factor
from ordinalkit.solvers.mixed.terms import GroupEffects, RandomPart
from tests.solvers.mixed.simulation import numbered, terms_of


def intercepts(*groupings):
    return RandomPart([GroupEffects(numbered(g), np.ones((len(g), 1))) for g in groupings])


@pytest.mark.parametrize(
    "kind", ["intercept", "slopes", "independent", "nested", "crossed", "wide"]
)
def test_the_factor_agrees_with_dense_algebra(kind, monkeypatch):
    monkeypatch.setattr(factor, "_WORK_AT_ONCE", 500)
    monkeypatch.setattr(factor, "_PANEL_ROWS", 50)
    rng, n = np.random.default_rng(0), 900
    if kind == "wide":
        random = intercepts(*rng.integers(0, [[200], [150], [9]], (3, n)))
        assert random.components[0].pattern.dense > factor._PANEL
    else:
        random = RandomPart(terms_of(kind, rng, n, 30))
    (component,) = random.components
    loadings, weights = component.loadings(random.root(rng.normal(size=random.size))), rng.random(n)
    A = np.zeros((n, random.n_effects))
    np.put_along_axis(A, component.pattern.effects, loadings.values, axis=1)
    H = np.eye(random.n_effects) + A.T * weights @ A

    found, vector = factor.SparseLDL(loadings, weights), rng.normal(size=len(H))
    assert np.log(found.pivots).sum() == pytest.approx(np.linalg.slogdet(H)[1])
    assert_allclose(found.solve(vector), np.linalg.solve(H, vector), atol=1e-10)
    products, leverages = loadings.leverages(found.inverse())
    solved = A @ np.linalg.inv(H)
    assert_allclose(products, np.take_along_axis(solved, component.pattern.effects, 1), atol=1e-10)
    assert_allclose(leverages, (solved * A).sum(axis=1), atol=1e-10)


def test_groups_within_groups_need_no_dense_block():
    rng = np.random.default_rng(0)
    school, a, b = rng.integers(0, [[2000], [3], [4]], (3, 30_000))
    for groupings in (
        (school // 10, school, school * 3 + a),
        (school, school * 3 + a, school * 4 + b),
    ):
        (component,) = intercepts(*groupings).components
        assert component.pattern.dense == 0
        assert component.pattern.n_values < 5 * component.pattern.size


def test_groups_crossed_past_the_limit_are_refused():
    with pytest.raises(factor.TooDenseError):
        intercepts(*np.random.default_rng(0).integers(0, 15_000, (2, 150_000)))
