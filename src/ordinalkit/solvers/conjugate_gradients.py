"""The preconditioned conjugate gradient method, truncated as inexact Newton methods use it.

Nocedal and Wright (2006), "Numerical optimization", chapters 5 and 7.
"""

from collections.abc import Callable

import numpy as np

from ordinalkit.core.types import Floats


def conjugate_gradients(
    product: Callable[[Floats], Floats],
    precondition: Callable[[Floats], Floats],
    residual: Floats,
    direction: Floats,
    *,
    target: float,
    max_iter: int,
) -> tuple[Floats, bool]:
    """Solve H x = `residual` from x = 0, until the residual's rᵀM⁻¹r is at most `target`.

    `product` multiplies by H, and `precondition` by M⁻¹. `direction` is M⁻¹ `residual`.
    Returns x, and False if the iteration stopped at a direction without positive curvature.
    """
    solution, squared_norm = np.zeros_like(residual), float(residual @ direction)
    for _ in range(max_iter):
        if squared_norm <= target:
            break
        image = product(direction)
        curvature = float(direction @ image)
        if not curvature > 0:
            return solution, False
        solution += squared_norm / curvature * direction
        residual = residual - squared_norm / curvature * image
        preconditioned = precondition(residual)
        previous, squared_norm = squared_norm, float(residual @ preconditioned)
        direction = preconditioned + squared_norm / previous * direction
    return solution, True
