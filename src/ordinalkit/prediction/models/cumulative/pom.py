"""The proportional odds model, and the other cumulative link models."""

import warnings
from collections.abc import Iterable, Mapping
from copy import copy
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.links import LINKS
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.scale import sorting
from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.core.weights import check_weights
from ordinalkit.inference import feature_effects, refits, summary
from ordinalkit.inference.estimates import check_intervals, critical_value
from ordinalkit.inference.notes import describe_separation
from ordinalkit.inference.record import FitRecord, record
from ordinalkit.prediction.models.base import ProbabilisticClassifier, ThresholdClassifier
from ordinalkit.prediction.models.rules import (
    NON_NEGATIVE,
    POSITIVE,
    THRESHOLD_DECISION,
    Rule,
    one_of,
    whole,
)
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.graph.operations import link_probabilities
from ordinalkit.solvers.link.fit import LinkFit, LinkSolver
from ordinalkit.solvers.link.layout import ParameterLayout
from ordinalkit.solvers.link.likelihood import LinkLikelihood

if TYPE_CHECKING:
    from pandas import DataFrame


class POM(ProbabilisticClassifier, ThresholdClassifier):
    """The proportional odds model, and the other cumulative link models.

    P(y ≤ k | x) = F(θ_k − x·β), fitted by Newton's method to minimise
    −log-likelihood + α/2 ‖β‖². A positive coefficient moves rows towards the higher levels.

    Parameters
    ----------
    link : {"logit", "probit", "cloglog", "loglog", "cauchit"}, default "logit"
        The distribution F.
    alpha : float, default 0
        The L2 penalty, on the coefficients in the units of X. With none, the fit does not depend
        on those units, and a column that earlier ones determine gets the coefficient 0.
    decision : {"auto", "mode", "median", "threshold", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the mode.
        Predict the most probable level, the median level (best for the mean absolute error), or
        the level whose thresholds enclose the projection; or the level of least expected cost.
    nonproportional : list of column names or numbers, optional
        Columns that get a slope for each threshold: partial proportional odds.
    tol : float, default 1e-8
        Stop when a step would change the rows' θ_k − x·β by about this little.
    max_iter : int, default 100
    order : list, optional
        The levels, from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    coef_ : array of shape (n_features,)
        β. For a non-proportional column, the mean of its slopes.
    thresholds_ : array of shape (n_levels - 1,)
    nonproportional_coef_ : array of shape (n_classes - 1, n_nonproportional)
        The slopes at each threshold between levels that have rows, with the columns in X's order.
    log_likelihood_ : float
        Of the training rows, without the penalty.
    n_iter_ : int

    References
    ----------
    McCullagh (1980), Regression models for ordinal data. Peterson and Harrell (1990), Partial
    proportional odds models for ordinal response variables.

    Examples
    --------
    >>> dose = [[0], [0], [1], [1], [2], [2], [3], [3]]
    >>> pain = ["high", "mild", "high", "mild", "mild", "none", "mild", "none"]
    >>> model = POM(order=["none", "mild", "high"]).fit(dose, pain)
    >>> model.predict([[0], [1.5], [3]]).tolist()
    ['high', 'mild', 'none']
    """

    _keeps_sparse = True
    _rules: ClassVar[Mapping[str, Rule]] = {
        "link": one_of(*LINKS),
        "alpha": NON_NEGATIVE,
        "decision": THRESHOLD_DECISION,
        "tol": POSITIVE,
        "max_iter": whole(1),
    }

    def __init__(
        self,
        *,
        link: str = "logit",
        alpha: float = 0.0,
        decision: Any = "auto",
        nonproportional: Any = None,
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.link = link
        self.alpha = alpha
        self.decision = decision
        self.nonproportional = nonproportional
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.class_weight = class_weight

    def summary(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        intervals: str = "wald",
        confidence: float = 0.95,
    ) -> summary.RegressionSummary:
        """Return the estimates with their standard errors, tests and intervals, ready to print.

        Parameters
        ----------
        X, y, sample_weight : optional
            What the model was fitted on. Only profile intervals need them.
        intervals : {"wald", "profile"}, default "wald"
            The kind for the coefficients. Thresholds always get Wald intervals.
        confidence : float, default 0.95
        """
        check_is_fitted(self)
        check_intervals(intervals)
        fit, limits, notes = self.fit_record(), None, []
        if intervals == "profile":
            critical = critical_value(confidence)
            _, solver, best = self._fit_again(X, y, sample_weight, "Profile intervals")
            limits = refits.profile_limits(solver, best, fit.slopes, critical)
            limits /= self._scale[fit.slope_columns, None]
        if self.class_weight is not None:
            notes.append(
                "Class weights count here as repeated rows, so the errors and tests don't "
                "describe the sample as it was drawn."
            )
        if len(empty := np.delete(self.order_, self._present)):
            notes.append(f"Levels with no rows, and so no threshold: {listing(empty)}.")
        return summary.summarise_features(fit, confidence, limits, notes)

    def predict_proba_std_error(self, X: Any) -> Floats:
        """Return the standard error of each entry of `predict_proba`, by the delta method."""
        X = self._features(X)
        errors = feature_effects.probability_std_errors(self.fit_record(), X)
        return errors[:, sorting(self.order_[self._present])]

    def marginal_effects(
        self, X: Any, sample_weight: Any = None, *, terms: Any = None, confidence: float = 0.95
    ) -> "DataFrame":
        """Return each feature's effect on each level's probability, averaged over the rows of X.

        For a column of zeros and ones, that is the change from 0 to 1. For any other it is the
        derivative. The result has a row for each feature and level.

        Parameters
        ----------
        X, sample_weight
            The rows to average over: those of the fit, or any others.
        terms : dict from a name to a list of columns, optional
            The dummy columns of each category. Each is then compared with the baseline level.
        confidence : float, default 0.95
        """
        X = self._features(X)
        weights, groups = check_weights(sample_weight, X.shape[0]), self._term_columns(terms)
        return feature_effects.marginal_effects(self.fit_record(), X, weights, groups, confidence)

    def proportional_odds_test(
        self, X: Any, y: Any, sample_weight: Any = None, *, terms: Any = None
    ) -> "DataFrame":
        """Test, term by term, whether one slope serves all thresholds, by the likelihood ratio.

        A small ``p_value`` says that the term belongs in `nonproportional`.

        Parameters
        ----------
        X, y, sample_weight
            What the model was fitted on.
        terms : dict from a name to a list of columns, optional
            Columns to test together, such as a category's dummies. The rest are tested singly.
        """
        check_is_fitted(self)
        own, columns_of = self._nonproportional, self._term_columns(terms)
        if len(self._cuts) == 1:
            raise ValueError("With two levels there is one threshold, and so nothing to test.")
        data, _, base = self._fit_again(X, y, sample_weight, "Tests of proportional odds")
        return refits.proportional_odds_test(
            base,
            {name: new for name, new in columns_of.items() if not np.isin(new, own).all()},
            lambda columns: self._solver(data, np.union1d(own, columns)).fit(),
        )

    def fit_record(self) -> FitRecord:
        """Return the record from which all inference works.

        :meta private:
        """
        own = self._nonproportional
        shared = self.coef_.copy()
        shared[own] = 0
        solved = LinkFit(
            np.concatenate((self._cuts, self.nonproportional_coef_.T.ravel(), shared)),
            self._estimated,
            self.log_likelihood_,
            self._information,
            self.n_iter_,
            self._status,
            self._constrained,
        )
        return record(
            ParameterLayout(len(self._cuts) + 1, self.n_features_in_, own, link=self.link),
            solved,
            solved.position,
            centre=self._centre,
            spread=self._scale,
            levels=self.order_[self._present].tolist(),
            columns=self._feature_names(),
            class_totals=self._class_totals,
            penalty=self.alpha,
        )

    def _term_columns(self, terms: Any) -> dict[Any, Ints]:
        """Return each term's columns, in X's order. A column in no term is a term of its own."""
        if terms is not None and not isinstance(terms, Mapping):
            raise ValueError(
                "terms must be a dict from each term's name to its columns, such as "
                f"{{'region': ['north', 'south']}}; got {terms!r}."
            )
        found = {name: self._column_numbers(own, "terms") for name, own in (terms or {}).items()}
        if not all(map(len, found.values())):
            raise ValueError("Each of the terms needs at least one column.")
        taken = {int(j) for columns in found.values() for j in columns}
        for j, name in enumerate(self._feature_names()):
            if j not in taken:
                if name in found:
                    raise ValueError(f"The term {name!r} has the name of a column outside it.")
                found[name] = np.array([j])
        return dict(sorted(found.items(), key=lambda term: term[1][0]))

    def _fit_again(
        self, X: Any, y: Any, sample_weight: Any, purpose: str
    ) -> tuple[TrainingData, LinkSolver, LinkFit]:
        """Repeat the model's fit, which shows that these are its rows."""
        if self.alpha > 0:
            raise ValueError(f"{purpose} don't apply to a penalised fit. Fit with alpha=0.")
        if X is None or y is None:
            raise ValueError(
                f"{purpose} need the training rows, which a model doesn't keep. Pass X and y."
            )
        X = self._features(X)
        twin = copy(self)
        twin.order = self.order_.tolist() if self._order_declared else None
        data = twin._training_data(X, y, sample_weight)
        solver = self._solver(data, self._nonproportional)
        fit = solver.fit()
        if not np.isclose(fit.log_likelihood, self.log_likelihood_, rtol=1e-7, atol=1e-6):
            raise ValueError(
                f"{purpose} need the X, y and sample_weight that the model was fitted on. These "
                f"give a log-likelihood of {fit.log_likelihood:.6g}, "
                f"not {self.log_likelihood_:.6g}."
            )
        return data, solver, fit

    def _feature_names(self) -> list[str]:
        """Return the columns' names, which are x0, x1, … if the fit saw none."""
        default = [f"x{j}" for j in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", default))

    def _fit(self, data: TrainingData) -> None:
        columns = self._column_numbers(self.nonproportional, "nonproportional")
        solver = self._solver(data, columns)
        fit, design = solver.fit(), solver.likelihood.design

        n_cuts = data.n_classes - 1
        cuts, shared = np.split(fit.position, [solver.likelihood.n_cut_parameters])
        coef = shared / design.scale
        slopes = cuts[n_cuts:].reshape(-1, n_cuts).T / design.scale[columns]
        thresholds = cuts[:n_cuts] + coef @ design.centre + slopes @ design.centre[columns]
        coef[columns] = slopes.sum(axis=0) / n_cuts
        self.coef_, self.nonproportional_coef_ = coef, slopes
        self._set_thresholds(thresholds)
        self.log_likelihood_ = fit.log_likelihood
        self.n_iter_ = max(fit.n_iter, 1)

        # What inference needs in place of the rows. The information is for scaled columns.
        self._nonproportional = columns
        self._centre, self._scale = design.centre, design.scale
        self._estimated, self._information = fit.free, fit.information
        self._class_totals = np.bincount(data.ranks, data.weights)
        self._status, self._constrained = fit.status, fit.constrained

        if fit.status == "unbounded":
            warnings.warn(
                f"POM found separation: {describe_separation(self.fit_record().separated)}, "
                "so some coefficients have no finite best value. Set alpha above 0, such as "
                "alpha=1.",
                stacklevel=3,
            )
        elif fit.status == "stopped":
            self._warn_stopped_short("Raise max_iter or alpha, or scale the features.")

    def _solver(self, data: TrainingData, nonproportional: Ints) -> LinkSolver:
        likelihood = LinkLikelihood(
            data.X,
            data.ranks,
            data.weights,
            data.n_classes,
            link=LINKS[self.link],
            alpha=self.alpha,
            nonproportional=nonproportional,
        )
        return LinkSolver(likelihood, self.tol, self.max_iter)

    def _column_numbers(self, columns: Any, what: str) -> Ints:
        """Turn one column's name or number, or several, into sorted numbers."""
        if columns is None:
            return np.empty(0, dtype=np.intp)
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            columns = [columns]
        names = list(getattr(self, "feature_names_in_", []))
        numbers = set()
        for column in columns:
            if isinstance(column, str) and column in names:
                numbers.add(names.index(column))
            elif isinstance(column, str):
                remedy = (
                    suggestion(column, names)
                    if names
                    else "X has no column names: give column numbers, or fit on a DataFrame."
                )
                raise ValueError(f"{what} names {str(column)!r}, which is not a column. {remedy}")
            elif (
                isinstance(column, Integral)
                and not isinstance(column, bool)
                and 0 <= int(column) < self.n_features_in_
            ):
                numbers.add(int(column))
            else:
                raise ValueError(
                    f"{what} must list column names, or column numbers from 0 to "
                    f"{self.n_features_in_ - 1}; got {column!r}."
                )
        return np.array(sorted(numbers), dtype=np.intp)

    def _project(self, X: Matrix) -> Floats:
        return X @ self.coef_

    def _row_cuts(self, X: Matrix) -> Floats:
        """Return θ_k − x·β_k. Non-proportional cuts may cross, far from the training rows."""
        cuts = self._cuts - self._project(X)[:, None]
        if len(columns := self._nonproportional):
            cuts -= X[:, columns] @ (self.nonproportional_coef_ - self.coef_[columns]).T
        return cuts

    def _probabilities(self, X: Matrix) -> Floats:
        cuts = self._row_cuts(X)
        if len(self._nonproportional):
            cuts = np.sort(cuts, axis=1)
        return link_probabilities(self.link, cuts)

    def _predict_ranks(self, X: Matrix) -> Ints:
        if self._rule == "threshold" and len(self._nonproportional):
            return np.sum(self._row_cuts(X) < 0, axis=1)
        return super()._predict_ranks(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
