"""iRprop+ (Igel and Hüsken, 2000): a step size for each parameter, led by the gradient's sign."""

from collections.abc import Callable

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.solvers.jit import compiled

_INITIAL_STEP, _MIN_STEP, _MAX_STEP = 0.0123, 1e-12, 50.0
_GROWTH, _SHRINKAGE = 1.2, 0.5


class Rprop:
    """A run that can be continued. `best` is the position of the least loss so far."""

    def __init__(self, objective: Callable[[Floats], tuple[float, Floats]], start: Floats) -> None:
        self._objective, self._position = objective, start.copy()
        self._loss, self._gradient = objective(start)
        self._loss_increased = False
        self._steps = np.full(len(start), _INITIAL_STEP)
        self._signs = np.zeros(len(start))
        self.best, self.best_loss, self.n_iter = start.copy(), self._loss, 0

    def run(self, max_iter: int, tol: float) -> None:
        """Go on until `max_iter` iterations in all, or until no derivative exceeds `tol`."""
        while self.n_iter < max_iter and _exceeds(self._gradient, float(tol)):
            _update(self._position, self._gradient, self._signs, self._steps, self._loss_increased)
            loss, self._gradient = self._objective(self._position)
            self._loss_increased, self._loss = loss > self._loss, loss
            if loss < self.best_loss:
                self.best[:], self.best_loss = self._position, loss
            self.n_iter += 1


@compiled
def _exceeds(gradient: Floats, tol: float) -> bool:
    for value in gradient:  # noqa: SIM110  Numba compiles no generators
        if abs(value) > tol:
            return True
    return False


@compiled
def _update(
    position: Floats, gradient: Floats, signs: Floats, steps: Floats, loss_increased: bool
) -> None:
    """Take one step. The last move was −sign × step, so backtracking needs no further memory."""
    undo = 1.0 if loss_increased else 0.0
    for j in range(len(position)):
        sign = (1.0 if gradient[j] > 0 else 0.0) - (1.0 if gradient[j] < 0 else 0.0)
        agreement, old = sign * signs[j], steps[j]
        factor = _GROWTH if agreement > 0 else _SHRINKAGE if agreement < 0 else 1.0
        step = min(max(old * factor, _MIN_STEP), _MAX_STEP)
        position[j] -= sign * (undo * old if agreement < 0 else step)
        signs[j] = 0.0 if agreement < 0 else sign
        steps[j] = step
