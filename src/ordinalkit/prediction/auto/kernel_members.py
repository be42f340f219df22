"""The members with a kernel: a Gaussian process, and SVORIM.

Both are expansions on made-up points, and are judged as such on the held-out rows.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.features import Scaling
from ordinalkit.prediction.auto.fitted import Expansion, FittedMember
from ordinalkit.prediction.models.kernel.svm import SVORIM
from ordinalkit.prediction.models.repeated_fits import RepeatedFits
from ordinalkit.prediction.models.training import Memo
from ordinalkit.prediction.selection.search.walk import walk
from ordinalkit.solvers.kernel.gaussian_process import Regression, basis_on, expanded, tune
from ordinalkit.solvers.kernel.inducing_points import made_up_points

_SVM_CELLS = [
    {"C": C, "gamma": gamma}
    for gamma in (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
    for C in (0.1, 1.0, 10.0, 100.0, 1000.0)
]
SVM_ROWS, _BEST_CELLS, _KEPT_KERNELS = 1500, 3, 3
_FEW_ROWS, _MOST_PROCESS_ROWS = 1000, 100_000
_POINTS_PER_ROW, _FEWEST_POINTS, _MOST_POINTS = 1.5, 200, 800

#: The slope of its link, and its model for each fold.
_Cell = tuple[float, list[Any]]


def gaussian_process(validation: CrossValidation) -> FittedMember:
    """Regress the indicators on the features' normal scores.

    Few rows can't say which kernel suits them, so there a rougher one is averaged in.
    """
    fits = [_process(validation, "matern", Scaling(normal_scores=True))]
    if len(validation.rows.ranks) <= _FEW_ROWS and not validation.stop():
        fits.append(_process(validation, "laplace", Scaling()))
    models, outputs, noises = zip(*fits, strict=True)
    settings = {"noise": float(f"{noises[0]:.2g}")}
    return validation.linked_member(list(models), np.mean(outputs, axis=0), settings)


def _process(
    validation: CrossValidation, kernel: str, scaling: Scaling
) -> tuple[Expansion, Floats, float]:
    """Return the model with the lengths that suit the ranks best, its outputs and its noise."""
    cases, rng = validation.rows, np.random.default_rng(validation.seed)
    Z = scaling.fit(cases.X).transform(cases.X)
    Z *= (unit := _unit(Z))
    targets = cases.indicators
    targets -= np.average(targets, axis=0, weights=cases.weights)
    relevance, noise = tune(kernel, Z, targets.sum(axis=1), cases.weights, rng)
    Z *= relevance
    basis = basis_on(kernel, _points(validation, Z))
    rows = rng.permutation(len(Z))[: validation.affordable(_MOST_PROCESS_ROWS, 5000, 5000)]
    problem = Regression(kernel, Z, targets, cases.weights, noise, basis)
    fit = problem.fit(rows, validation.splits, singly=validation.independent_rows)
    return Expansion(scaling, unit * relevance, kernel, fit.points, fit.coef), fit.held_out, noise


def svorim(validation: CrossValidation) -> FittedMember:
    """Walk a grid of C and γ, and average the folds' models of the best few cells."""
    cases = validation.rows
    scaling = Scaling().fit(cases.X)
    most_rows = validation.affordable(SVM_ROWS, 1000, 300)
    splits = validation.sampled_splits(most_rows)
    relevance = np.array(_unit(scaling.transform(cases.X[splits[0][0]])))
    folds = [_SvmFold(validation, scaling, relevance, *split) for split in splits]
    means, trials = np.full(len(_SVM_CELLS), np.nan), {}
    for step in walk(_SVM_CELLS, means, {"C": 10, "gamma": 0.1}, len(cases.ranks)):
        for number in sorted(step):
            fits = [fold.fit(**_SVM_CELLS[number]) for fold in folds]
            outputs = np.concatenate([held_out for _, held_out in fits])[:, None]
            trial = validation.linked_member([], outputs, _SVM_CELLS[number])
            means[number] = -validation.error(trial.held_out)
            assert trial.member.link is not None
            trials[number] = trial.member.link["slopes"][0], [model for model, _ in fits]
            if validation.stop():
                break
        if validation.stop():
            break
    best = sorted(trials, key=lambda number: -means[number])[:_BEST_CELLS]
    points = _points(validation, scaling.transform(cases.X) * relevance)
    kept_fits = slice(None)
    if validation.goes_forward:
        train = validation.sample(np.arange(len(cases)), most_rows)
        whole, kept_fits = (
            _SvmFold(validation, scaling, relevance, train, train[:1]),
            slice(-1, None),
        )
        for number in best:
            trials[number][1].append(whole.fit(**_SVM_CELLS[number])[0])
    by_gamma: dict[float, list[_Cell]] = {}
    for number in best:
        by_gamma.setdefault(_SVM_CELLS[number]["gamma"], []).append(trials[number])
    expansions, predictions = [], []
    for gamma, cells in by_gamma.items():
        root = np.sqrt(gamma)
        kept, coef, offsets = _on_points(cells, points, root)
        held_out = [
            offsets[place] + expanded("rbf", root * fold.X_test, kept, coef[:, [place]])
            for place, fold in enumerate(folds)
        ]
        predictions.append(np.vstack(held_out))
        mean_coef, offset = (
            coef[:, kept_fits].mean(axis=1, keepdims=True),
            offsets[kept_fits].mean(),
        )
        expansions.append(
            Expansion(scaling, root * relevance, "rbf", kept, mean_coef, float(offset))
        )
    return validation.linked_member(expansions, np.mean(predictions, axis=0), _SVM_CELLS[best[0]])


class _SvmFold:
    """One split's rows, and the kernels and solutions that its fits share."""

    def __init__(
        self,
        validation: CrossValidation,
        scaling: Scaling,
        relevance: Floats,
        train: Ints,
        test: Ints,
    ) -> None:
        rows = validation.rows.take(train)
        X, X_test = (scaling.transform(X) * relevance for X in (rows.X, validation.rows.X[test]))
        self.X_test = X_test
        self._fits = RepeatedFits(SVORIM(tol=0.01), replace(rows, X=X), X_test)
        self._paths: dict[float, Memo] = {}

    def fit(self, C: float, gamma: float) -> tuple[Any, Floats]:
        """Return the model, and how far the held-out rows lie below its middle threshold."""
        path = self._paths.pop(gamma, None) or Memo()
        self._paths = dict([*self._paths.items(), (gamma, path)][-_KEPT_KERNELS:])
        model = self._fits.fit({"C": C, "gamma": gamma}, path)
        return model, np.median(model.thresholds_) - self._fits.projection(model, path)


def _on_points(cells: list[_Cell], points: Floats, root: float) -> tuple[Floats, Floats, Floats]:
    """Write the summed outputs of some cells, whose γ is `root`², as an expansion for each fold.

    Returns the points that it needs, times `root`, and each fold's coefficients and offset.
    """
    basis = basis_on("rbf", root * points)
    projections = [
        [slope * model.project(basis.points / root) for model in models] for slope, models in cells
    ]
    offsets = [
        [slope * np.median(model.thresholds_) for model in models] for slope, models in cells
    ]
    coef = basis.interpolating(-np.sum(projections, axis=0).T)
    return basis.points, coef, np.sum(offsets, axis=0)


def _points(validation: CrossValidation, Z: Floats) -> Floats:
    most = validation.affordable(_MOST_POINTS, 300, _FEWEST_POINTS)
    n_points = int(np.clip(_POINTS_PER_ROW * len(Z), _FEWEST_POINTS, most))
    return made_up_points(Z, n_points, validation.seed)


def _unit(X: Floats) -> float:
    """Return the factor that gives centred rows the mean squared length 1."""
    return float(1 / np.sqrt(max(np.vdot(X, X) / len(X), 1e-12)))
