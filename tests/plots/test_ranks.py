from itertools import combinations

import numpy as np
import pytest

from ordinalkit.plots.ranks import critical_difference_figure, indistinct_groups


@pytest.mark.parametrize("seed", range(10))
def test_a_bar_joins_two_models_exactly_when_they_are_within_the_difference(seed):
    ranks = np.sort(np.random.default_rng(seed).uniform(1, 8, 8).round(1))
    groups = indistinct_groups(ranks, 1.55)
    for i, j in combinations(range(8), 2):
        assert any(a <= i and j <= b for a, b in groups) == (ranks[j] - ranks[i] < 1.55)
    assert not any(a <= c and d <= b for (a, b), (c, d) in combinations(groups, 2))


@pytest.mark.parametrize("n_models", [2, 5, 24])
def test_every_name_lies_inside_the_figure_and_apart_from_the_others(n_models):
    names = [f"a model with a rather long name, number {i}" for i in range(n_models)]
    figure = critical_difference_figure(names, np.linspace(1.2, n_models - 0.2, n_models), 1.4)
    figure.draw_without_rendering()
    boxes = [t.get_window_extent() for t in figure.axes[0].texts if "a model" in t.get_text()]
    assert len(boxes) == n_models
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
