"""Stack different threshold models by their projections."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import final_model
from ordinalkit.prediction.models.ensembles.base import (
    Ensemble,
    MemberTemplate,
    StackedModel,
    seeded_members,
)
from ordinalkit.prediction.models.rules import SEQUENCE, Rule


class ProjectionStacking(Ensemble):
    """Combine threshold models: each one's projection is a feature, and `POM` decides.

    P(y ≤ k | x) = F(θ_k − Σ_m w_m z_m(x)), where z_m is member m's projection, standardized by its
    mean and spread over its training rows. The weights w are learnt from out-of-fold projections,
    so a member that overfits earns no more than it deserves.

    Parameters
    ----------
    estimators : list of threshold models or Pipelines, or of (name, model) pairs
        A member with no name takes its class's, in lower case, so that ``svorim__C`` is a
        parameter. Several of one class are ``svorim-1``, ``svorim-2`` and so on.
    cv : int, splitter, list of (train, test) row numbers, or None
        The folds for the projections. None takes them in-sample. A training fold that would lack
        a class borrows its rows.
    link : {"logit", "probit", "cloglog", "loglog", "cauchit"}
        The distribution F.
    alpha : float
        The L2 penalty on w. Members' projections are nearly collinear, so keep it above 0.
    decision : {"auto", "mode", "median", "threshold", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the mode.
        Predict the most probable level, the median level (best for MAE), the level whose
        thresholds enclose the projection, or the level of least expected cost.
    n_jobs : int, optional
        Threads that fit members. -1 is one for each core. The result is the same for any number.
    random_state : int, RandomState or None
        Seeds the folds, and members that have no seed of their own. With None the folds are fixed.
    order : list, optional
        The labels from lowest to highest. It may be given to the members instead.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    estimators_ : list
        The members, fitted to the ranks of all rows.
    final_estimator_ : POM
        Its ``coef_`` is w.
    thresholds_ : array of shape (n_levels - 1,)

    References
    ----------
    Wolpert (1992). Stacked generalization.

    Examples
    --------
    >>> from ordinalkit import POM, SVORIM, datasets
    >>> X, y = datasets.load("linear")
    >>> model = ProjectionStacking([POM(), SVORIM()]).set_params(svorim__C=0.1).fit(X, y)
    >>> model.transform(X).shape, model.get_feature_names_out().tolist()
    ((500, 2), ['pom', 'svorim'])
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"estimators": SEQUENCE, **StackedModel._rules}

    def __init__(
        self,
        estimators: Any,
        *,
        cv: Any = 5,
        link: str = "logit",
        alpha: float = 0.1,
        decision: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimators = estimators
        self.cv = cv
        self.link = link
        self.alpha = alpha
        self.decision = decision
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters and, if `deep`, each member and its parameters by name."""
        params = super().get_params(deep)
        for name, member in self._named() if deep else ():
            if hasattr(member, "get_params") and not isinstance(member, type):
                nested = {f"{name}__{key}": value for key, value in member.get_params().items()}
                params = {name: member, **nested} | params
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, replace a member by its name, or set its own as ``name__C``."""
        self.estimators = params.pop("estimators", self.estimators)
        named = self._named()
        if any(name in params for name, _ in named):
            self.estimators = [(name, params.pop(name, member)) for name, member in named]
        return super().set_params(**params)

    def _named(self) -> list[tuple[str, Any]]:
        items = self.estimators if isinstance(self.estimators, list | tuple) else []
        kinds = [None if _is_pair(item) else _kind(item) for item in items]
        totals, named = Counter(kinds), []
        for place, (item, kind) in enumerate(zip(items, kinds, strict=True)):
            suffix = f"-{kinds[: place + 1].count(kind)}" if totals[kind] > 1 else ""
            named.append((item[0], item[1]) if kind is None else (kind + suffix, item))
        return named

    def _templates(self) -> list[Any]:
        return [member for _, member in self._named()]

    def _member_names(self) -> list[str]:
        return [name for name, _ in self._named()]

    def check_parameters(self) -> None:
        super().check_parameters()
        names, taken = self._member_names(), self.get_params(deep=False)
        if not names:
            raise ValueError("ProjectionStacking's estimators must be a list of threshold models.")
        if bad := {n for n in names if "__" in n or n in taken or names.count(n) > 1}:
            raise ValueError(
                f"Rename the members called {listing(sorted(bad))}: each needs a name of its own, "
                "with no double underscore, that is not one of ProjectionStacking's parameters."
            )

    def _members(self, seed: int | None) -> list[MemberTemplate]:
        return seeded_members(self._templates(), seed)


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)


def _kind(member: Any) -> str:
    return type(final_model(member)).__name__.lower()
