"""The plain record of a fitted link model, from which all inference works."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.vcov.covariance import Averaged, Covariance, Estimates, StoredCovariance
from ordinalkit.solvers.linear_algebra import inverse_root
from ordinalkit.solvers.link.fit import LinkFit
from ordinalkit.solvers.link.layout import ParameterLayout
from ordinalkit.solvers.link.likelihood import MAX_HESSIAN_SIZE
from ordinalkit.solvers.link.newton import Status

TOO_LARGE = f"Standard errors are computed for models of up to {MAX_HESSIAN_SIZE} parameters."
_NO_CURVATURE = 1e-6  # of the mean log-likelihood, by standardised parameters


@dataclass(frozen=True, eq=False, kw_only=True)
class FitRecord:
    """Estimates in the columns' own units, with their covariance, names and likelihood.

    Attributes
    ----------
    layout : ParameterLayout
        Says where each parameter lies. Any further ones follow those, and `extra_names` has them.
    levels : list
        The labels that have rows, in rank order.
    columns, scale_columns : list of str
    estimates : float array
    free : bool array
        The parameters that were estimated. The others are 0.
    covariance : Covariance or None
        None if the model is too large for one.
    null : array or None
        A basis of the Hessian's null space.
    runaway : array or None
        Under separation, a basis of the directions in which the estimates are infinite. It is
        orthonormal for standardised columns.
    spread : float array
        The typical size of each column, and then of each scale column.
    class_totals : float array
        The weight of each level.
    separated : list of str
        The columns whose slopes have no finite best value.
    flat : list of str
        The parameters along which the likelihood is flat, so that they have no standard error.
    unsettled : bool
        Whether the quadrature had not converged at the most points, so that none has one.
    n_eliminated : int
        For a measurement whose `levels` are groups of values, the thresholds within the groups.
    null_within : float
        What the values within those groups add to `null_log_likelihood`.
    """

    layout: ParameterLayout
    levels: list[Any]
    columns: list[str]
    scale_columns: list[str] = field(default_factory=list)
    extra_names: list[str] = field(default_factory=list)
    estimates: Floats
    free: Array
    covariance: Covariance | None
    null: Floats | None = None
    runaway: Floats | None = None
    spread: Floats
    log_likelihood: float
    class_totals: Floats
    penalty: float = 0.0
    status: Status
    constrained: bool = False
    condition_number: float = np.nan
    separated: list[str] = field(default_factory=list)
    flat: list[str] = field(default_factory=list)
    unsettled: bool = False
    n_eliminated: int = 0
    null_within: float = 0.0

    @property
    def df(self) -> float:
        """The covariance's degrees of freedom. A single answer may have fewer."""
        return np.inf if self.covariance is None else self.covariance.df

    @property
    def n_rows(self) -> float:
        return float(self.class_totals.sum())

    @property
    def n_parameters(self) -> int:
        return int(self.free.sum()) + self.n_eliminated

    @property
    def null_log_likelihood(self) -> float:
        """That of flexible thresholds alone."""
        return float(self.class_totals @ np.log(self.class_totals / self.n_rows)) + self.null_within

    @cached_property
    def slopes(self) -> Ints:
        """Where the slopes lie, in the order of their columns."""
        return self.places(np.arange(self.layout.n_columns))

    @cached_property
    def slope_columns(self) -> Ints:
        """The column of each of `slopes`."""
        columns = np.arange(self.layout.n_columns)
        own = np.isin(columns, self.layout.nonproportional)
        return np.repeat(columns, np.where(own, self.layout.width, 1))

    @property
    def scales(self) -> Ints:
        """Where the scale's coefficients lie."""
        return np.arange(self.layout.size)[self.layout.scale]

    @property
    def listed(self) -> Ints:
        """Where the slopes, the scale's coefficients and the thresholds' parameters lie."""
        return np.concatenate((self.slopes, self.scales, np.arange(self.layout.width)))

    @property
    def cut_names(self) -> list[str]:
        """Each threshold's name, after the levels on either side of it."""
        return [f"{below}|{above}" for below, above in pairwise(self.levels)]

    @cached_property
    def names(self) -> list[str]:
        """Each parameter's name."""
        layout, cuts = self.layout, self.cut_names
        if layout.thresholds == "equidistant" and len(cuts) > 1:
            cuts = ["first", "spacing"]
        elif layout.thresholds == "symmetric" and len(cuts) > 1:
            cuts = ["centre", *(f"distance {k}" for k in range(1, layout.width))]
        own = [f"{self.columns[j]} [{cut}]" for j in layout.nonproportional for cut in cuts]
        scale = [f"scale: {name}" for name in self.scale_columns]
        return [*cuts, *own, *self.columns, *scale, *self.extra_names]

    @property
    def aliased(self) -> list[str]:
        """The coefficients that the rows can't determine."""
        return [self.names[i] for i in self.listed if not self.free[i]]

    def places(self, columns: Any) -> Ints:
        """Return where the slopes of some columns lie."""
        return np.array([i for j in columns for i in self.layout.places(j)], dtype=np.intp)

    def checked_covariance(self) -> Covariance:
        """Return the covariance, unless the model is too large for one."""
        if self.covariance is None:
            raise ValueError(f"{TOO_LARGE} Fit on fewer columns.")
        return self.covariance

    def estimable(self, gradients: Floats) -> Array:
        """Mark the functions, given by gradients along the last axis, that need nothing aliased."""
        if self.null is None:
            return np.ones(gradients.shape[:-1], dtype=bool)
        errors = np.linalg.norm(self.checked_covariance().root_of(gradients), axis=-1)
        drift = np.abs(gradients @ self.null[: gradients.shape[-1]]).max(axis=-1, initial=0)
        return np.asarray(drift <= 1e-3 * errors)

    def lacks_error(self, gradients: Floats) -> Array:
        """Mark the functions, given as in `estimable`, whose error the Hessian does not give.

        They move with an infinite estimate or with a `flat` one, or the fit is `unsettled`.
        """
        if self.unsettled or (self.runaway is None and not self.flat):
            return np.full(gradients.shape[:-1], self.unsettled)
        size, units = gradients.shape[-1], np.ones(len(self.estimates))
        units[self.slopes] = self.spread[self.slope_columns]
        units[self.scales] = self.spread[len(self.columns) :]
        scaled = gradients / units[:size]
        drift = np.linalg.norm(scaled[..., np.isin(self.names[:size], self.flat)], axis=-1)
        if self.runaway is not None:
            drift += np.linalg.norm(gradients @ self.runaway[:size], axis=-1)
        return np.asarray(drift > 1e-3 * np.linalg.norm(scaled, axis=-1))

    def estimates_of(
        self, values: Floats, gradients: Floats, averaged: Averaged | None = None
    ) -> Estimates:
        """Give functions of the parameters their errors, by the delta method.

        The gradients lie along the last axis. A function that the rows can't determine is NaN.
        One that `lacks_error` keeps the value that the solver left.
        """
        covariance, known = self.checked_covariance(), self.estimable(gradients)
        errors = covariance.std_errors(gradients, averaged)
        return Estimates(
            np.where(known, values, np.nan),
            np.where(known & ~self.lacks_error(gradients), errors, np.nan),
            covariance.degrees(gradients),
        )

    def combinations(self, weights: Floats, constants: Floats | float = 0.0) -> Estimates:
        """Return linear functions of the parameters, with those that are aliased taken to be 0."""
        values = weights @ self.estimates[: weights.shape[1]] + constants
        if self.covariance is None:
            return Estimates(values, np.full(len(values), np.nan), np.full(len(values), np.inf))
        return replace(self, null=None).estimates_of(values, weights)

    def parts(self) -> dict[str, Any]:
        """Return the arguments that make a `FitRecord` again."""
        return {each.name: getattr(self, each.name) for each in fields(FitRecord)}

    def to_plain(self) -> dict[str, Any]:
        """Return plain values and arrays, for a model file."""
        plain = self.parts()
        plain["layout"] = {
            each.name: getattr(self.layout, each.name) for each in fields(self.layout)
        }
        if self.covariance is not None:
            plain["covariance"] = dict(vars(self.covariance.stored()))
        return plain

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "FitRecord":
        """Undo `to_plain`."""
        stored = plain["covariance"]
        return replace(
            cls(**plain),
            layout=ParameterLayout(**plain["layout"]),
            covariance=None if stored is None else StoredCovariance(**stored),
        )


def record(
    layout: ParameterLayout,
    solved: LinkFit,
    estimates: Floats,
    *,
    centre: Floats,
    spread: Floats,
    **names: Any,
) -> FitRecord:
    """Record a fit whose information is for columns scaled by `centre` and `spread`.

    `estimates` are in the columns' own units, and `names` are the other fields of `FitRecord`.
    """
    fit = FitRecord(
        layout=layout,
        estimates=estimates,
        free=solved.free,
        covariance=None,
        spread=spread,
        log_likelihood=solved.log_likelihood,
        status=solved.status,
        constrained=solved.constrained,
        **names,
    )
    root = None if solved.information is None else covariance_root(solved.information, solved.free)
    if solved.status == "unbounded":
        fit = replace(fit, separated=_separated(fit, root))
    if solved.information is None or root is None:
        return fit
    information = solved.information[np.ix_(solved.free, solved.free)]
    values, to_units = np.linalg.eigvalsh(information), layout.to_units(centre, spread)
    if solved.status == "unbounded":
        is_flat = values < _NO_CURVATURE * fit.n_rows
        fit = replace(
            fit, runaway=to_units[:, solved.free] @ np.linalg.eigh(information)[1][:, is_flat]
        )
    return replace(
        fit,
        covariance=Covariance(to_units @ root),
        condition_number=float(values[-1]) / float(values[0]) if values[0] > 0 else np.inf,
    )


def covariance_root(information: Floats | None, free: Array) -> Floats:
    """Return R, where R Rᵀ inverts the information of the free parameters."""
    if information is None:
        raise ValueError(f"{TOO_LARGE} Fit on fewer columns.")
    root = np.zeros((len(free), np.count_nonzero(free)))
    root[free] = inverse_root(information[np.ix_(free, free)])
    return root


def _separated(fit: FitRecord, scaled_root: Floats | None) -> list[str]:
    """Name the columns whose slopes have lost their curvature, and have run far."""
    places = np.append(fit.slopes, fit.scales)
    columns = np.append(fit.slope_columns, len(fit.columns) + np.arange(len(fit.scales)))
    sizes = np.abs(fit.estimates[places]) * fit.spread[columns]
    if scaled_root is not None:
        sizes[np.sum(scaled_root[places] ** 2, axis=1) * fit.n_rows < 1e6] = 0
    # Where every row is told apart, idle columns lose their curvature too, and a slope that must
    # open a narrow gap drags them along. Those of categories stop near 25 times their spread.
    largest = sizes.max(initial=0)
    far = sizes > largest * (0.2 if largest > 50 or scaled_root is None else 0.03)
    names = [*fit.columns, *(fit.names[i] for i in fit.scales)]
    return [names[j] for j in np.unique(columns[far])]
