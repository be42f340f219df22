"""SIMD exponentials by range reduction and a polynomial. NumPy's need AVX-512."""

from math import e, factorial, log, log2

import numpy as np

from ordinalkit.core.kernels import LOWEST_EXPONENT, Kernel
from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.jit import compiled, compiled_in_place

_LOG2_E = log2(e)
_LOWEST = LOWEST_EXPONENT * _LOG2_E
# Taylor's series of 2^r, in pairs of an odd and an even term. For |r| ≤ ½ it omits under 1e-17.
_SERIES = tuple(tuple(log(2) ** n / factorial(n) for n in (k + 1, k)) for k in range(12, -1, -2))
_BIAS = 2.0**52 + 1023  # added to a whole number, it leaves a float's exponent in the last bits


class CompiledKernel(Kernel):
    """The same kernel, to rounding, for a fit that compiles its solver anyway."""

    def from_base(self, base: Floats, *, overwrite: bool = False) -> Floats:
        if self.name != "rbf":
            return super().from_base(base, overwrite=overwrite)
        out = np.empty(base.shape)  # in place, the loop would not be vectorised
        self.store(base, out, np.arange(len(base)))
        return out

    def store(self, base: Floats, out: Floats, slots: Ints) -> None:
        if self.name == "rbf":
            _rbf(base, float(self.gamma), out, slots)
        else:
            super().store(base, out, slots)


@compiled
def _rbf(squares: Floats, gamma: float, out: Floats, slots: Ints) -> None:
    for i in range(len(slots)):
        row = out[slots[i]]
        for j in range(len(row)):
            row[j] = _exp2(min(max(-gamma * _LOG2_E * squares[i, j], _LOWEST), 0.0))


@compiled_in_place
def radial(squared: Floats, of_distance: bool, slope: float) -> None:
    """Replace each squared distance by (1 + slope r) exp(−r), where r is that or its root."""
    for i in range(len(squared)):
        r = np.sqrt(abs(squared[i])) if of_distance else abs(squared[i])
        squared[i] = (1 + slope * r) * _exp2(max(-_LOG2_E * r, _LOWEST))


@compiled
def logistic(values: Floats) -> None:
    """Replace each value a by 1 / (1 + exp(−a))."""
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            exponent = min(max(-_LOG2_E * values[i, j], _LOWEST), -_LOWEST)
            values[i, j] = 1.0 / (1.0 + _exp2(exponent))


@compiled_in_place
def _exp2(exponent: float) -> float:
    whole = np.rint(exponent)
    fraction, odd, even = exponent - whole, 0.0, 0.0
    for by_odd, by_even in _SERIES:  # second-order Horner: two chains run side by side
        odd, even = odd * (fraction * fraction) + by_odd, even * (fraction * fraction) + by_even
    scale = np.int64(np.float64(whole + _BIAS).view(np.int64) << 52).view(np.float64)
    return (odd * fraction + even) * scale
