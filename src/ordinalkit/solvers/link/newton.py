"""Newton's method with a backtracking line search, on a Hessian matrix or operator.

An indefinite matrix gets Levenberg-Marquardt damping. A Hessian known only by its products gets a
truncated Newton (Newton-CG) step.

Nocedal and Wright (2006), "Numerical optimization", chapters 3 and 7.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.conjugate_gradients import conjugate_gradients

Status = Literal["converged", "unbounded", "stopped"]


class Operator(ABC):
    """A Hessian that is never formed whole."""

    @abstractmethod
    def __matmul__(self, vector: Floats) -> Floats: ...

    @abstractmethod
    def step(self, gradient: Floats, free: Array, metric: "Floats | Operator") -> Floats:
        """Return a Newton step in the `free` entries. Adding `metric` would make this definite."""


@dataclass(frozen=True)
class HessianProducts(Operator):
    """A Hessian known by Hessian-vector products, with a positive estimate of its diagonal."""

    product: Callable[[Floats], Floats]
    diagonal: Floats

    def __matmul__(self, vector: Floats) -> Floats:
        return self.product(vector)

    def step(self, gradient: Floats, free: Array, metric: Floats | Operator) -> Floats:
        return _truncated_newton_step(self, gradient, free)


class Point(NamedTuple):
    """An objective's value and derivatives. Outside its domain the value is infinite."""

    position: Floats
    value: float
    gradient: Floats
    hessian: Floats | Operator


class Result(NamedTuple):
    """Where the search ended. "unbounded" means that the objective has no minimum along a ray."""

    point: Point
    n_iter: int
    status: Status


def minimise(
    objective: Callable[[Floats], Point],
    point: Point,
    *,
    free: Array,
    metric: Floats | Operator | None,
    tol: float,
    max_iter: int,
    may_be_unbounded: bool,
) -> Result:
    """Minimise an objective whose values are about 1 in size, moving only the `free` entries.

    `metric` is a Hessian from a well-behaved point, positive definite in the free entries. It
    measures steps, so that `tol` does not depend on how the parameters are scaled or correlated.
    With None, each point's own Hessian does, and `tol` bounds the Newton decrement.
    """
    n_iter = 0
    while True:
        norm = point.hessian if metric is None else metric
        step = _newton_step(point, free, norm)
        decrement = -float(point.gradient @ step)
        squared_length = float(step @ (norm @ step))
        if squared_length <= tol**2:
            return Result(point, n_iter, "converged")
        # Near a minimum, steps shrink with the decrement. Under separation they stay long.
        flat = may_be_unbounded and decrement < min(1e-8 * squared_length, 1e-4)
        if flat and (decrement < 1e-10 or decrement < 1e-13 * squared_length):
            return Result(point, n_iter, "unbounded")
        # Far in a tail the curvature vanishes, and the full step would be absurdly long.
        max_squared_length = (
            100 * (1 + float(point.position @ (norm @ point.position)))
            if squared_length > 100
            else 100
        )
        step_size = min(1.0, np.sqrt(max_squared_length / squared_length))
        better = _line_search(objective, point, step_size * step) if n_iter < max_iter else None
        if better is None:
            return Result(point, n_iter, "unbounded" if flat else "stopped")
        point = better
        n_iter += 1


def _newton_step(point: Point, free: Array, metric: Floats | Operator) -> Floats:
    if isinstance(point.hessian, Operator):
        return point.hessian.step(point.gradient, free, metric)
    assert not isinstance(metric, Operator)
    kept = slice(None) if free.all() else np.ix_(free, free)
    hessian, descent = point.hessian[kept], -point.gradient[free]
    _, solution, failed = dposv(hessian, descent)
    damping = 1e-12
    while failed and damping < 1e30:
        damping *= 10
        failed = dposv(hessian + damping * metric[kept], descent)[2]
        if not failed:  # double it, since a barely definite matrix gives huge steps
            _, solution, failed = dposv(hessian + 2 * damping * metric[kept], descent)
    step = np.zeros_like(point.gradient)
    step[free] = solution
    return step


def _truncated_newton_step(hessian: HessianProducts, gradient: Floats, free: Array) -> Floats:
    """Solve by Jacobi-preconditioned CG: roughly when far from the minimum, and finely near it."""
    inverse_diagonal = free / hessian.diagonal
    descent = inverse_diagonal * -gradient
    squared_norm = -float(gradient @ descent)
    step, is_definite = conjugate_gradients(
        hessian.product,
        lambda residual: inverse_diagonal * residual,
        -gradient,
        descent,
        target=squared_norm * np.clip(np.sqrt(squared_norm), 1e-6, 1e-2),
        max_iter=1000,
    )
    return step if is_definite or step.any() else descent


def _line_search(objective: Callable[[Floats], Point], point: Point, step: Floats) -> Point | None:
    """Halve the step until Armijo's condition holds. Return None if it never does."""
    decrement = -float(point.gradient @ step)
    rounding = 1e-13 * abs(point.value) + 1e-15
    for halvings in range(50):
        step_size = 0.5**halvings
        trial = objective(point.position + step_size * step)
        if trial.value <= point.value - 1e-4 * step_size * decrement + rounding:
            return trial
    return None
