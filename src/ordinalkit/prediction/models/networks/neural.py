"""Neural networks for ordered labels: NNPOM and NNOP."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from sklearn.utils import check_random_state

from ordinalkit.core.types import Floats, Ints
from ordinalkit.prediction.models.base import ProbabilisticClassifier, ThresholdClassifier
from ordinalkit.prediction.models.networks.hidden_layer import HiddenLayerClassifier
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
from ordinalkit.solvers.labelled_rows import LabelledRows


class _Network(HiddenLayerClassifier):
    """The training that both networks share."""

    path_parameters = ("max_iter",)
    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_hidden": whole(1),
        "alpha": NON_NEGATIVE,
        "max_iter": whole(1),
        "solver": one_of("irprop", "lbfgs"),
        "init_range": POSITIVE,
        "tol": NON_NEGATIVE,
    }

    def __init__(
        self,
        *,
        n_hidden: int = 50,
        alpha: float = 0.01,
        max_iter: int = 500,
        solver: str = "irprop",
        init_range: float = 0.5,
        tol: float = 1e-5,
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.alpha = alpha
        self.max_iter = max_iter
        self.solver = solver
        self.init_range = init_range
        self.tol = tol
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def _train(self, data: TrainingData, *, proportional: bool) -> tuple[Floats, Floats]:
        """Set the hidden layer, and return the output weights and the offsets."""
        from ordinalkit.solvers.networks.loss import NetworkLoss
        from ordinalkit.solvers.networks.rprop import Rprop

        def set_up() -> tuple[NetworkLoss, Floats]:
            rows = data.fold.get(
                LabelledRows, lambda: LabelledRows.merged(data.X, data.ranks, data.weights)
            )
            loss = NetworkLoss(rows, int(self.n_hidden), self.alpha, proportional)
            generator = check_random_state(self.random_state)
            return loss, generator.uniform(-self.init_range, self.init_range, loss.size)

        loss, start = data.path.get(NetworkLoss, set_up)
        if self.solver == "irprop":
            run = data.path.get(Rprop, lambda: Rprop(loss, start))
            run.run(self.max_iter, self.tol)
            position, self.loss_, self.n_iter_ = run.best, run.best_loss, run.n_iter
        else:
            position = self._lbfgs(loss, start)
        hidden, output, offsets = loss.split(position)
        self.hidden_coef_, self.hidden_intercept_ = hidden[:, :-1].T.copy(), hidden[:, -1].copy()
        return output.T.copy(), offsets.copy()

    def _lbfgs(self, loss: Any, start: Floats) -> Floats:
        def objective(position: Floats) -> tuple[float, Floats]:
            value, gradient = loss(position)
            return value, gradient.copy()

        options = {"maxiter": self.max_iter, "maxfun": 50 * self.max_iter, "gtol": self.tol}
        result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        self.loss_, self.n_iter_ = float(result.fun), int(result.nit)
        if not result.success:
            self._warn_stopped_short()
        return result.x


class NNPOM(_Network, ProbabilisticClassifier, ThresholdClassifier):
    """The proportional odds model on a projection that a neural network learns.

    f(x) = v·σ(Wx + b) and P(y ≤ k | x) = σ(θ_k − f(x)). The fit minimises the mean cross-entropy
    plus α/(2n) (‖W‖² + ‖v‖²). Scale the features first.

    Parameters
    ----------
    n_hidden : int, default 50
    alpha : float, default 0.01
        The weight decay.
    max_iter : int, default 500
        For iRprop+ this is a budget, and using it all raises no warning.
    solver : {"irprop", "lbfgs"}, default "irprop"
        Full-batch iRprop+, which returns the best weights that it met, or L-BFGS.
    init_range : float, default 0.5
        The parameters start uniform between minus and plus this.
    tol : float, default 1e-5
        Stop when no derivative of the loss is larger.
    decision : {"auto", "mode", "median", "threshold", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the mode.
        Predict the most probable level, the median level (best for the mean absolute error), the
        level whose thresholds enclose the projection, or the level of least expected cost.
    random_state : int, optional
    order : list, optional
        The levels, from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    hidden_coef_ : array of shape (n_features, n_hidden)
    hidden_intercept_, output_coef_ : arrays of shape (n_hidden,)
    thresholds_ : array of shape (n_levels - 1,)
    loss_ : float
    n_iter_ : int

    References
    ----------
    Mathieson (1996), Ordinal models for neural networks. Igel and Hüsken (2000), Improving the
    Rprop learning algorithm.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **_Network._rules,
        "decision": THRESHOLD_DECISION,
    }

    def __init__(
        self,
        *,
        n_hidden: int = 50,
        alpha: float = 0.01,
        max_iter: int = 500,
        solver: str = "irprop",
        init_range: float = 0.5,
        tol: float = 1e-5,
        decision: Any = "auto",
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        super().__init__(
            n_hidden=n_hidden,
            alpha=alpha,
            max_iter=max_iter,
            solver=solver,
            init_range=init_range,
            tol=tol,
            random_state=random_state,
            order=order,
            class_weight=class_weight,
        )
        self.decision = decision

    def _fit(self, data: TrainingData) -> None:
        from ordinalkit.solvers.networks.loss import thresholds

        output, offsets = self._train(data, proportional=True)
        self.output_coef_ = output.ravel()
        self._set_thresholds(thresholds(offsets))

    def _project(self, X: Floats) -> Floats:
        return self._outputs(X)

    def _probabilities(self, X: Floats) -> Floats:
        return link_probabilities("logit", self._cuts - self._project(X)[:, None])


class NNOP(_Network):
    """A neural network with ordered partitions: one sigmoid output for each event y ≤ k.

    The outputs are σ(v_k·σ(Wx + b) + c_k). The fit minimises half their mean squared error plus
    α/(2n) (‖W‖² + ‖V‖²). The prediction is the first level whose output is above ½. Scale the
    features first.

    Parameters
    ----------
    n_hidden, alpha, max_iter, solver, init_range, tol, random_state, order, class_weight
        As for `NNPOM`.

    Attributes
    ----------
    hidden_coef_ : array of shape (n_features, n_hidden)
    hidden_intercept_ : array of shape (n_hidden,)
    output_coef_ : array of shape (n_hidden, n_classes - 1)
    output_intercept_ : array of shape (n_classes - 1,)
    loss_ : float
    n_iter_ : int

    References
    ----------
    Cheng, Wang and Pollastri (2008), A neural network approach to ordinal regression.
    """

    def _fit(self, data: TrainingData) -> None:
        self.output_coef_, self.output_intercept_ = self._train(data, proportional=False)

    def _predict_ranks(self, X: Floats) -> Ints:
        at_most = self._outputs(X) + self.output_intercept_ > 0
        return np.where(at_most.any(axis=1), at_most.argmax(axis=1), at_most.shape[1])
