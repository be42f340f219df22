"""The members with a kernel: a Gaussian process, and SVORIM."""

from dataclasses import replace
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.evaluation.auto.cross_validation import CrossValidation
from ordinalkit.evaluation.auto.features import Scaling
from ordinalkit.evaluation.auto.fitted import Expansion, FittedMember
from ordinalkit.evaluation.searching.walk import walk
from ordinalkit.models.kernel.svm import SVORIM
from ordinalkit.models.repeated_fits import RepeatedFits
from ordinalkit.models.training import Memo
from ordinalkit.solvers.kernel.process import Regression, tune
from ordinalkit.solvers.rows import distinct_rows

_SVM_CELLS = [
    {"C": C, "gamma": gamma}
    for gamma in (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
    for C in (0.1, 1.0, 10.0, 100.0, 1000.0)
]
SVM_ROWS, _BEST_CELLS, _KEPT_KERNELS = 1500, 3, 3
_FEW_ROWS, _EXACT_ROWS, _APPROXIMATED_ROWS, _LANDMARKS = 1000, 5000, 100_000, 1000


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
    problem = Regression(kernel, Z, targets, cases.weights, noise, validation.splits)
    if len(Z) ** 3 <= validation.affordable(_EXACT_ROWS**3, 2e10, _FEW_ROWS**3):
        fit = problem.exact(singly=validation.independent_rows)
    else:
        rows = rng.permutation(len(Z))[: validation.affordable(_APPROXIMATED_ROWS, 5000, 5000)]
        fit = problem.approximate(rows, validation.affordable(_LANDMARKS, 300, 200))
    return Expansion(scaling, unit * relevance, kernel, fit.points, fit.coef), fit.held_out, noise


def svorim(validation: CrossValidation) -> FittedMember:
    """Walk a grid of C and γ, and average the folds' models of the best few cells."""
    cases = validation.rows
    scaling = Scaling().fit(cases.X)
    splits = validation.sampled_splits(validation.affordable(SVM_ROWS, 1000, 300))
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
            trials[number] = trial.member.link["slopes"][0], fits, outputs
            if validation.stop():
                break
        if validation.stop():
            break
    best = sorted(trials, key=lambda number: -means[number])[:_BEST_CELLS]
    models, outputs = [], np.zeros((len(validation.held_out), 1))
    for slope, fits, held_out in map(trials.__getitem__, best):
        outputs += slope * held_out / len(best)
        models.append(_merged([model for model, _ in fits], slope, scaling, relevance))
    return validation.linked_member(models, outputs, _SVM_CELLS[best[0]])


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
        self._fits = RepeatedFits(SVORIM(tol=0.01), replace(rows, X=X), X_test)
        self._paths: dict[float, Memo] = {}

    def fit(self, C: float, gamma: float) -> tuple[Any, Floats]:
        """Return the model, and how far the held-out rows lie below its middle threshold."""
        path = self._paths.pop(gamma, None) or Memo()
        self._paths = dict([*self._paths.items(), (gamma, path)][-_KEPT_KERNELS:])
        model = self._fits.fit({"C": C, "gamma": gamma}, path)
        return model, np.median(model.thresholds_) - self._fits.projection(model, path)


def _merged(models: list[Any], slope: float, scaling: Scaling, relevance: Floats) -> Expansion:
    """Return `slope` times the mean output of one cell's models, as one expansion."""
    points = np.vstack([model.support_vectors_ for model in models])
    first, place = distinct_rows(points) if len(points) else (np.arange(0), np.arange(0))
    sums = np.bincount(place, np.concatenate([model.dual_coef_ for model in models]))
    root, offset = np.sqrt(models[0].gamma), np.mean([np.median(m.thresholds_) for m in models])
    coef = np.multiply(-slope / len(models), sums[:, None], dtype=np.float64)
    return Expansion(scaling, root * relevance, "rbf", root * points[first], coef, slope * offset)


def _unit(X: Floats) -> float:
    """Return the factor that gives centred rows the mean squared length 1."""
    return float(1 / np.sqrt(max(np.vdot(X, X) / len(X), 1e-12)))
