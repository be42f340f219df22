import json
from fractions import Fraction
from math import ceil

import numpy as np
import pytest

from ordinalkit.prediction.models.intervals import calibrate, interval_ranks, level_scores


def rows(n, seed=0):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet([0.2, 1, 2, 1, 0.2], n)
    return probabilities, (rng.random((n, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)


def covered(bounds, ranks):
    return (bounds[:, 0] <= ranks) & (ranks <= bounds[:, 1])


@pytest.mark.parametrize("m", [1, 8, 9, 19, 200, 3000])
@pytest.mark.parametrize("coverage", ["0.5", "0.9", "0.975"])
def test_the_intervals_follow_their_definition(m, coverage):
    def scores(p):
        return [1 - min(max(p[: k + 1]), max(p[k:])) for k in range(len(p))]

    (held_out, ranks), new = rows(m), rows(40, seed=1)[0]
    ordered = sorted(scores(p)[y] for p, y in zip(held_out.tolist(), ranks, strict=True))
    limit = [*ordered, 1][ceil((m + 1) * Fraction(coverage)) - 1]
    runs = [[k for k, s in enumerate(scores(p)) if s <= limit] or [p.argmax()] for p in new]
    stored = json.loads(json.dumps(calibrate(held_out, ranks), default=np.ndarray.tolist))
    assert len(stored[0]["scores"]) <= 1000
    assert interval_ranks(stored, new, float(coverage)).tolist() == [[r[0], r[-1]] for r in runs]


def test_whole_weights_are_repeated_rows_and_other_weights_have_no_unit():
    (probabilities, ranks), counts = rows(60), np.arange(60) % 4
    repeated = calibrate(np.repeat(probabilities, counts, axis=0), np.repeat(ranks, counts))
    np.testing.assert_equal(calibrate(probabilities, ranks, counts), repeated)
    small, large = (calibrate(probabilities, ranks, counts * unit)[0] for unit in (0.001, 10.1))
    np.testing.assert_allclose(small["coverage"], large["coverage"])


def test_coverage_holds_overall_and_by_level_around_any_prediction():
    (held_out, ranks), (new, truth) = rows(20_000), rows(20_000, seed=1)
    guess, new_guess = ((p.cumsum(axis=1) < 0.8).sum(axis=1) for p in (held_out, new))
    bounds = interval_ranks(calibrate(held_out, ranks, predicted=guess), new, 0.9, new_guess)
    assert covered(bounds, new_guess).all()
    assert covered(bounds, truth).mean() == pytest.approx(0.9, abs=0.01)
    assert covered(bounds, truth)[truth == 0].mean() < 0.8
    bounds = interval_ranks(calibrate(held_out, ranks, by_level=True), new, 0.9)
    assert min(covered(bounds, truth)[truth == level].mean() for level in range(5)) > 0.87


def test_a_level_with_no_calibration_rows_is_always_inside_by_level():
    probabilities, ranks = rows(300)
    calibration = calibrate(probabilities[ranks < 4], ranks[ranks < 4], by_level=True)
    assert np.all(interval_ranks(calibration, probabilities, 0.5)[:, 1] == 4)


def test_a_valley_between_two_peaks_is_filled():
    np.testing.assert_allclose(level_scores(np.array([[0.5, 0.1, 0.4]])), [[0.5, 0.6, 0.6]])


@pytest.mark.parametrize("coverage", [0, 1, 90, np.nan, "0.9", None])
def test_a_coverage_that_is_no_probability(coverage):
    with pytest.raises(ValueError, match="between 0 and 1"):
        interval_ranks(calibrate(*rows(5)), rows(1)[0], coverage)
