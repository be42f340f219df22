import numpy as np
from numpy.testing import assert_allclose

from ordinalkit.solvers.networks.rprop import Rprop


def test_steps_grow_then_halve_and_a_rise_is_undone():
    visited = []

    def parabola(position):
        visited.append(position[0])
        return (position[0] - 0.015) ** 2, 2 * (position - 0.015)

    run = Rprop(parabola, np.zeros(1))
    run.run(4, 0)
    step = 0.0123
    assert_allclose(visited, [0, step, 2.2 * step, step, 1.6 * step])
    assert_allclose(run.best, step)


def test_a_flip_without_a_rise_waits_one_iteration():
    visited = []

    def parabola(position):
        visited.append(position[0])
        return (position[0] - 0.01) ** 2, 2 * (position - 0.01)

    Rprop(parabola, np.zeros(1)).run(3, 0)
    assert_allclose(visited, [0, 0.0123, 0.0123, 0.0123 / 2])


def test_it_stops_at_the_tolerance_on_a_badly_scaled_bowl():
    scales, centre = np.array([1e-2, 1, 1e2]), np.array([300.0, -2, 0.5])
    run = Rprop(lambda x: (scales @ (x - centre) ** 2, 2 * scales * (x - centre)), np.zeros(3))
    run.run(1000, 1e-6)
    assert run.n_iter < 300
    assert_allclose(run.best, centre, atol=1e-4)
