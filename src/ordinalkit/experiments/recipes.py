"""A model with its settings and its grid, and the recipe that tunes it on some rows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from ordinalkit.core.arguments import argument
from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.messages import suggestion
from ordinalkit.core.nesting import common_order, final_model, given_order
from ordinalkit.evaluation.catalogue import CATALOGUE
from ordinalkit.evaluation.parameters import TIED
from ordinalkit.experiments.data import Rows, require
from ordinalkit.experiments.estimators import resolve
from ordinalkit.experiments.fitting import Recipe
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.standardize import Standardize
from ordinalkit.metrics import scorer
from ordinalkit.models.base import OrdinalClassifier
from ordinalkit.models.meta.base import seeded
from ordinalkit.models.routing import check_takes_weights
from ordinalkit.models.rules import whole

PREPARATIONS = ("auto", "standardize", "none")


class Model:
    """A model to compare, with its fixed settings and the values to search.

    Parameters
    ----------
    estimator : str or estimator
        A catalogue name such as "svorim", a classifier's import path, or any scikit-learn
        classifier or Pipeline.
    name : str, optional
        What the results call it. By default the catalogue name or the class's name.
    settings : dict, optional
        Fixed parameters. A nested one needs no prefix where its name is unique.
    grid : dict of lists, optional
        The values to search. By default a catalogue name has its default grid, less what
        `settings` fixes, and any other model has none. ``{}`` is no search.
    max_rows : int, optional
        Tune on a sample of this many training rows, then fit on all of them.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        name: str | None = None,
        settings: Mapping[str, Any] | None = None,
        grid: Mapping[str, Any] | None = None,
        max_rows: int | None = None,
    ) -> None:
        if max_rows is not None:
            require("max_rows", max_rows, whole(10))
        self._resolved = resolve(estimator, settings or {}, grid)
        self._max_rows = max_rows
        self._strategy = "grid"
        self._prepare: Any = None  # in place of the usual one
        self._refit_settings: dict[str, Any] = {}  # for the fit after the search alone
        self._first_wins = False  # ORCA's rule for ties, in place of the simplest cell
        if isinstance(estimator, str) and "." not in estimator:
            usual = estimator.lower()
        else:
            usual = type(final_model(self._resolved.estimator)).__name__
        self.name = usual if name is None else name

    @property
    def grid(self) -> dict[str, list[Any]]:
        """The values that are searched."""
        return {self._resolved.names[full]: values for full, values in self._resolved.grid.items()}

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self._resolved.estimator!r}>"


def recipe_for(
    model: Model,
    rows: Rows,
    *,
    prepare: Any,
    metric: str,
    inner_folds: int,
    seed: int,
    score_training: bool = False,
    costs: Any = None,
) -> Recipe:
    """Return how a model is tuned and fitted on some rows, for `run`, `compare` and `fit` alike.

    With no `prepare`, the model gets the preparation that suits it.
    """
    estimator, order = seeded(model._resolved.estimator, seed), rows.scale.levels.tolist()
    last = final_model(estimator)
    ours = isinstance(last, OrdinalClassifier)
    if ours and rows.scale.declared:
        common_order([order, given_order(estimator, fitted=False)])
        last.set_params(order=order)
    elif given_order(estimator, fitted=False) is not None:
        raise ValueError("Give `order` to the Dataset, so that every model shares it.")
    check_takes_weights(estimator, rows.weights)
    if metric == "rps" and model.grid and not hasattr(estimator, "predict_proba"):
        raise ValueError("It has no probabilities, so it cannot be tuned for rps.")
    if prepare is None:
        prepare = _usual_preparation(model) if model._prepare is None else model._prepare
    prepare = prepare if prepare == "passthrough" else clone(prepare)
    if isinstance(prepare, PrepareColumns) and (constraints := _constraints(model)):
        _check_named(constraints, rows.X)
        prepare.set_params(keep_names=True)
    return Recipe(
        pipeline=seeded(Pipeline([("prepare", prepare), ("model", estimator)]), seed),
        grid=[
            (_in_model(axis), [seeded(v, seed) if hasattr(v, "fit") else v for v in values])
            for axis, values in model._resolved.grid.items()
        ],
        names={_in_model(axis): name for axis, name in model._resolved.names.items()},
        metric=metric if model.grid else "mae",
        inner_folds=inner_folds if model.grid else 5,
        seed=seed,
        max_rows=model._max_rows,
        first_wins=model._first_wins,
        knows_order=ours,
        score_training=score_training,
        strategy=model._strategy,
        costs=None if costs is None else cost_matrix(costs, rows.scale.levels),
        refit_settings={_in_model(name): value for name, value in model._refit_settings.items()},
    )


def metric_name(metric: str, costs: Any) -> str:
    """Return a metric's usual name, and refuse "mean_cost" with no costs."""
    if str(metric).lower() != "mean_cost":
        return scorer(metric).name
    if costs is None:
        raise ValueError("mean_cost needs a matrix of costs. Give it as " + argument("costs") + ".")
    return "mean_cost"


def _constraints(model: Model) -> list[Any]:
    """Return the monotone constraints that a model is set to, or searches."""
    fixed = {name: [value] for name, value in model._resolved.estimator.get_params().items()}
    named = (fixed | model._resolved.grid).items()
    return [
        v
        for name, values in named
        if name.endswith("monotone_constraints")
        for v in values
        if v is not None
    ]


def _check_named(constraints: list[Any], X: Any) -> None:
    """Refuse positions where the columns of categories would shift them."""
    if not isinstance(X, pd.DataFrame) or all(map(pd.api.types.is_numeric_dtype, X.dtypes)):
        return
    for each in constraints:
        if not (isinstance(each, Mapping) and all(isinstance(name, str) for name in each)):
            raise ValueError(
                "Each category becomes a feature, so monotone_constraints must name the columns, "
                f"as in {{'dose': 1}}; got {each!r}."
            )


def _in_model(axis: str) -> str:
    return TIED.join(f"model__{name}" for name in axis.split(TIED))


def preparation(prepare: Any) -> Any:
    """Return the Pipeline step that `prepare` names."""
    if hasattr(prepare, "fit") and hasattr(prepare, "transform"):
        return prepare
    if prepare not in PREPARATIONS:
        raise ValueError(f"prepare cannot be {prepare!r}. {suggestion(prepare, PREPARATIONS)}")
    if prepare == "auto":
        return PrepareColumns(keep_names=False)
    return Standardize() if prepare == "standardize" else "passthrough"


def _usual_preparation(model: Model) -> Any:
    """Leave a model the blanks and the columns that it deals with by itself."""
    kind = type(model._resolved.estimator).__name__
    takes = next((entry.takes for entry in CATALOGUE.values() if entry.model == kind), "numbers")
    if takes == "blanks":
        return PrepareColumns(fill=False, keep_names=False)
    # The identity records the columns' names, which a saved Pipeline shows.
    return FunctionTransformer() if takes == "columns" else preparation("auto")
