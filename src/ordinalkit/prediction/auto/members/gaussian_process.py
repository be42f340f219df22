"""The member that is a sparse Gaussian process regression of the cumulative indicators."""

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import KernelExpansion, MemberFit
from ordinalkit.prediction.auto.members.base import MemberSpec
from ordinalkit.prediction.auto.members.kernels import inducing_points, unit_norm_factor
from ordinalkit.prediction.auto.preprocessing.scaling import MemberScaler
from ordinalkit.solvers.kernel.gaussian_process import (
    SparseGaussianProcess,
    fit_hyperparameters,
    nystroem_basis,
)

_FEW_ROWS, _MOST_ROWS = 1000, 100_000


def fit(validation: CrossValidation) -> MemberFit:
    """Use a Matérn kernel on the features' normal scores.

    Few rows can't say which kernel suits them, so there a Laplace kernel is averaged in.
    """
    fits = [_fit_kernel(validation, "matern", MemberScaler(normal_scores=True))]
    if len(validation.rows) <= _FEW_ROWS and not validation.is_out_of_time():
        fits.append(_fit_kernel(validation, "laplace", MemberScaler()))
    models, outputs, noises = zip(*fits, strict=True)
    settings = {"noise": float(f"{noises[0]:.2g}")}
    return validation.platt_scaled(list(models), np.mean(outputs, axis=0), settings)


def _fit_kernel(
    validation: CrossValidation, kernel: str, scaler: MemberScaler
) -> tuple[KernelExpansion, Floats, float]:
    """Return the model, its out-of-fold outputs and its noise variance.

    Each feature has a length scale of its own (automatic relevance determination).
    """
    rows, rng = validation.rows, np.random.default_rng(validation.seed)
    Z = scaler.fit(rows.X).transform(rows.X)
    unit = unit_norm_factor(Z)
    Z *= unit
    targets = rows.indicators
    targets -= np.average(targets, axis=0, weights=rows.weights)
    relevance, noise = fit_hyperparameters(kernel, Z, targets.sum(axis=1), rows.weights, rng)
    Z *= relevance
    basis = nystroem_basis(kernel, inducing_points(validation, Z))
    sample = rng.permutation(len(Z))[: validation.affordable(_MOST_ROWS, 5000, 5000)]
    problem = SparseGaussianProcess(kernel, Z, targets, rows.weights, noise, basis)
    found = problem.fit(sample, validation.splits, leave_one_out=validation.allows_leave_one_out)
    model = KernelExpansion(
        scaler,
        unit * relevance,
        kernel,
        found.points,
        found.coef,
        points_are_rows=validation.keeps_rows,
    )
    return model, found.held_out, noise


MEMBER = MemberSpec("gaussian-process", fit)
