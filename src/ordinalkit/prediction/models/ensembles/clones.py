"""Stack clones of one threshold model: on random subspaces, or along a parameter."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.nesting import keys_named
from ordinalkit.prediction.models.ensembles.base import (
    Ensemble,
    MemberTemplate,
    StackedModel,
    seeded_members,
)
from ordinalkit.prediction.models.kernel.svm import SVORIM
from ordinalkit.prediction.models.rules import FRACTION, SEQUENCE, Rule, either, whole
from ordinalkit.prediction.models.seeding import seeded


class SubspaceEnsemble(Ensemble):
    """Stack copies of one threshold model, each on a random subset of the features.

    The members are combined as in `ProjectionStacking`, which describes the other parameters and
    attributes.

    Parameters
    ----------
    estimator : threshold model or Pipeline, default ``SVORIM()``
    n_estimators : int
    max_features : float or int
        The share of the features that a member sees (at least one), or their number.
    alpha : float
        The penalty is higher than in the other ensembles, since there are many weights to learn.
    random_state : int, RandomState or None
        Also seeds the subsets, which with None are new in each fit.

    Attributes
    ----------
    estimators_features_ : array of shape (n_estimators, n_chosen)
        Each member's column numbers.

    References
    ----------
    Ho (1998). The random subspace method for constructing decision forests.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_estimators": whole(1),
        "max_features": either(FRACTION, whole(1)),
        **StackedModel._rules,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        max_features: float = 0.4,
        cv: Any = 5,
        link: str = "logit",
        alpha: float = 5.0,
        decision: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.cv = cv
        self.link = link
        self.alpha = alpha
        self.decision = decision
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": SVORIM()}

    def _members(self, seed: int | None) -> list[MemberTemplate]:
        total = self.n_features_in_
        size = self.max_features
        size = size if isinstance(size, Integral) else max(1, round(size * total))
        if size > total:
            raise ValueError(
                f"max_features is {size}, but X has {total} feature(s). Lower it, or give a share "
                "such as 0.4."
            )
        rng, template = np.random.default_rng(seed), seeded(self._member(), seed)
        subsets = (rng.permutation(total)[: int(size)] for _ in range(self.n_estimators))
        return [MemberTemplate(template, tuple(sorted(subset.tolist()))) for subset in subsets]

    def _keep_columns(self, members: list[MemberTemplate]) -> None:
        self.estimators_features_ = np.array([member.columns for member in members])

    def _columns(self) -> list[Any]:
        return list(self.estimators_features_.tolist())


class ParameterEnsemble(Ensemble):
    """Stack copies of one threshold model, one for each value of a parameter, instead of tuning it.

    The members are combined as in `ProjectionStacking`, which describes the other parameters and
    attributes.

    Parameters
    ----------
    estimator : threshold model or Pipeline, default ``SVORIM()``
    parameter : str
        Its name. In a Pipeline, "C" will do for "svorim__C" where only one step has a C.
    values : list, default the seven powers of ten from 0.001 to 1000

    References
    ----------
    Wolpert (1992). Stacked generalization.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"values": SEQUENCE, **StackedModel._rules}

    def __init__(
        self,
        estimator: Any = None,
        *,
        parameter: str = "C",
        values: Any = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0),
        cv: Any = 5,
        link: str = "logit",
        alpha: float = 0.1,
        decision: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.parameter = parameter
        self.values = values
        self.cv = cv
        self.link = link
        self.alpha = alpha
        self.decision = decision
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": SVORIM()}

    def _member_names(self) -> list[str]:
        return [f"{self.parameter}={value}" for value in self.values]

    def _members(self, seed: int | None) -> list[MemberTemplate]:
        template = self._member()
        known = template.get_params()
        keys = [self.parameter] if self.parameter in known else keys_named(template, self.parameter)
        if len(keys) != 1:
            remedy = f"Choose from {listing(keys)}." if keys else suggestion(self.parameter, known)
            raise ValueError(
                f"parameter={self.parameter!r} must name one parameter of "
                f"{type(template).__name__}. {remedy}"
            )
        swept = [clone(template).set_params(**{keys[0]: value}) for value in self.values]
        return seeded_members(swept, seed)
