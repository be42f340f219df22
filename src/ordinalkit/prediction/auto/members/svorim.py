"""The member that is an ordinal support vector machine with an RBF kernel."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import KernelExpansion, MemberFit
from ordinalkit.prediction.auto.members.base import Fits, MemberSpec
from ordinalkit.prediction.auto.members.kernels import inducing_points, unit_norm_factor
from ordinalkit.prediction.auto.preprocessing.scaling import MemberScaler
from ordinalkit.prediction.models.kernel.svm import SVORIM
from ordinalkit.prediction.models.repeated_fits import RepeatedFits
from ordinalkit.prediction.models.training import Memo
from ordinalkit.prediction.selection.search.coordinate_search import coordinate_search
from ordinalkit.solvers.kernel.gaussian_process import kernel_expansion, nystroem_basis

_GRID = [
    {"C": C, "gamma": gamma}
    for gamma in (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
    for C in (0.1, 1.0, 10.0, 100.0, 1000.0)
]
_MOST_ROWS, _N_AVERAGED, _CACHED_KERNELS = 1500, 3, 3
_SEPARABLE = 0.15  # a member's RPS over a constant's, below which the levels hardly overlap


class _Candidate(NamedTuple):
    """A point of the grid, the slope of its Platt scaling, and its model for each fold."""

    settings: dict[str, float]
    slope: float
    models: list[SVORIM]


class _Fold:
    """One split's rows, and the kernel matrices and warm starts that its fits share."""

    def __init__(
        self,
        validation: CrossValidation,
        scaler: MemberScaler,
        unit: Floats,
        train: Ints,
        test: Ints,
    ) -> None:
        rows = validation.rows.take(train)
        rows = replace(rows, X=scaler.transform(rows.X) * unit)
        self.X_test = scaler.transform(validation.rows.X[test]) * unit
        self._fits = RepeatedFits(SVORIM(tol=0.01), rows, self.X_test)
        self._paths: dict[float, Memo] = {}

    def fit(self, C: float, gamma: float) -> tuple[SVORIM, Floats]:
        """Return the model, and how far the test rows lie below its middle threshold."""
        path = self._paths.pop(gamma, None) or Memo()
        self._paths = dict([*self._paths.items(), (gamma, path)][-_CACHED_KERNELS:])
        model = self._fits.fit({"C": C, "gamma": gamma}, path)
        return model, np.median(model.thresholds_) - self._fits.projection(model, path)


def fit(validation: CrossValidation) -> MemberFit:
    """Search C and γ, and average the folds' models of the best few settings."""
    rows = validation.rows
    scaler = MemberScaler().fit(rows.X)
    most_rows = validation.affordable(_MOST_ROWS, 1000, 300)
    splits = validation.sampled_splits(most_rows)
    unit = np.array(unit_norm_factor(scaler.transform(rows.X[splits[0][0]])))
    folds = [_Fold(validation, scaler, unit, train, test) for train, test in splits]
    best = _search(validation, folds)[:_N_AVERAGED]
    points = inducing_points(validation, scaler.transform(rows.X) * unit)

    final = slice(None)  # which of a candidate's models predict new rows
    if validation.is_temporal:
        train = validation.sample(np.arange(len(rows)), most_rows)
        whole, final = _Fold(validation, scaler, unit, train, train[:1]), slice(-1, None)
        for candidate in best:
            candidate.models.append(whole.fit(**candidate.settings)[0])

    expansions, outputs = [], []
    for gamma in dict.fromkeys(candidate.settings["gamma"] for candidate in best):
        root = np.sqrt(gamma)
        sharing = [candidate for candidate in best if candidate.settings["gamma"] == gamma]
        kept, coef, offsets = _on_inducing_points(sharing, points, root)
        by_fold = [
            offsets[place] + kernel_expansion("rbf", root * fold.X_test, kept, coef[:, [place]])
            for place, fold in enumerate(folds)
        ]
        outputs.append(np.vstack(by_fold))
        mean_coef, offset = coef[:, final].mean(axis=1, keepdims=True), float(offsets[final].mean())
        expansions.append(
            KernelExpansion(
                scaler, root * unit, "rbf", kept, mean_coef, offset, validation.keeps_rows
            )
        )
    return validation.platt_scaled(expansions, np.mean(outputs, axis=0), best[0].settings)


def _search(validation: CrossValidation, folds: list[_Fold]) -> list[_Candidate]:
    """Return the candidates that a coordinate search tries, from the least out-of-fold RPS up."""
    scores, tried = np.full(len(_GRID), np.nan), {}
    for step in coordinate_search(_GRID, scores, {"C": 10, "gamma": 0.1}, len(validation.rows)):
        for number in sorted(step):
            models, outputs = zip(*(fold.fit(**_GRID[number]) for fold in folds), strict=True)
            trial = validation.platt_scaled([], np.concatenate(outputs)[:, None], {})
            scores[number] = -validation.rps(trial.out_of_fold)
            assert trial.member.link is not None
            tried[number] = _Candidate(_GRID[number], trial.member.link["slopes"][0], list(models))
            if validation.is_out_of_time():
                break
        if validation.is_out_of_time():
            break
    return [tried[number] for number in sorted(tried, key=lambda number: -scores[number])]


def _on_inducing_points(
    candidates: list[_Candidate], points: Floats, root: float
) -> tuple[Floats, Floats, Floats]:
    """Interpolate the summed outputs of candidates whose γ is `root`², for each fold.

    Returns the points that are needed, times `root`, and each fold's coefficients and offset.
    """
    basis = nystroem_basis("rbf", root * points)
    projections = [
        [each.slope * model.project(basis.points / root) for model in each.models]
        for each in candidates
    ]
    offsets = [
        [each.slope * np.median(model.thresholds_) for model in each.models] for each in candidates
    ]
    coef = basis.interpolating(-np.sum(projections, axis=0).T)
    return basis.points, coef, np.sum(offsets, axis=0)


def is_worth_trying(validation: CrossValidation, fits: Fits) -> bool:
    """On more rows than it can afford, it pays only where the levels are nearly separable."""
    n_rows = len(validation.rows)
    if n_rows <= _MOST_ROWS:
        return True
    shares = np.average(validation.indicators, axis=0, weights=validation.weights)
    constant = validation.rps(np.broadcast_to(shares, validation.indicators.shape))
    least = min(validation.rps(each.out_of_fold) for each in fits.values())
    return n_rows <= 3 * _MOST_ROWS and least <= _SEPARABLE * constant


MEMBER = MemberSpec("svorim", fit, is_worth_trying)
