"""The recipe of a tuned fit, which `run`, `compare` and `fit` share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from ordinalkit.core.arguments import argument
from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.messages import suggestion
from ordinalkit.core.nesting import common_order, final_model, given_order, is_estimator
from ordinalkit.core.scale import Scale
from ordinalkit.data.rows import Rows
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.standardize import Standardize
from ordinalkit.metrics import Scorer, scorer
from ordinalkit.prediction.models.base import OrdinalClassifier
from ordinalkit.prediction.models.routing import check_takes_weights
from ordinalkit.prediction.models.seeding import seeded
from ordinalkit.prediction.selection.catalogue import CATALOGUE
from ordinalkit.prediction.selection.decisions import open_decision
from ordinalkit.prediction.selection.parameters import TIED, search_grid
from ordinalkit.prediction.selection.runs.models import Model
from ordinalkit.prediction.selection.runs.records import plain
from ordinalkit.prediction.selection.search.estimator import OrdinalSearchCV

PREPARATIONS = ("auto", "standardize", "none")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything but the data that decides a tuned fit."""

    pipeline: Any
    grid: list[tuple[str, list[Any]]]
    names: dict[str, str]
    metric: str
    inner_folds: int
    seed: int
    max_rows: int | None
    first_wins: bool
    knows_order: bool
    score_training: bool
    strategy: str
    costs: Any
    refit_settings: dict[str, Any]  # for the fit after the search alone
    own_scorer: Any = None  # in place of `metric`

    def fit(self, rows: Rows, n_jobs: int | None = None) -> Any:
        """Return the search, fitted on `rows`. Its winner gets the `refit_settings` too."""
        scale = self.scale_for(rows.scale)
        search = OrdinalSearchCV(
            self.pipeline,
            search_grid(dict(self.grid), first_fastest=self.first_wins),
            strategy=self.strategy,
            scoring=self._scorer(),
            cv=self.inner_folds,
            n_jobs=n_jobs,
            refit=not self.refit_settings,
            random_state=self.seed,
            order=scale.levels.tolist() if scale.declared else None,
            max_rows=self.max_rows,
            ties="first" if self.first_wins else "simplest",
        )
        labels = scale.levels[rows.ranks]
        search.fit(rows.X, labels, sample_weight=rows.weights, groups=rows.groups, time=rows.time)
        if self.refit_settings:
            refitted = self.fixed_at(search.best_params_).fit(rows)
            search.best_estimator_ = refitted.best_estimator_
            search.refit_time_ = refitted.refit_time_
        return search

    def _scorer(self) -> Any:
        if self.own_scorer is not None:
            return self.own_scorer
        return Scorer(self.metric, self.costs if self.metric == "mean_cost" else None)

    def fixed_at(self, parameters: Mapping[str, Any]) -> "Recipe":
        """Return the recipe that fits one cell of the grid, and searches nothing."""
        chosen = clone({**parameters, **self.refit_settings}, safe=False)
        pipeline = clone(self.pipeline).set_params(**chosen)
        return replace(self, pipeline=pipeline, grid=[], names={}, refit_settings={})

    def chosen(self, search: Any) -> dict[str, Any]:
        """Return the values that a search chose, under the names that results show."""
        return {
            name: plain(search.best_params_[axis.split(TIED)[0]])
            for axis, name in self.names.items()
        }

    def scale_for(self, scale: Scale) -> Scale:
        """Return the labels that the model sees. One that takes no `order` needs rising numbers."""
        levels = scale.levels
        if self.knows_order or (levels.dtype.kind in "iu" and np.all(levels[1:] > levels[:-1])):
            return scale
        if not scale.declared and levels.dtype.kind == "f":
            return scale
        return Scale(np.arange(len(scale)), declared=True)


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
    strategy: str = "grid",
    refit_settings: Mapping[str, Any] | None = None,
    text_model: str | None = None,
) -> Recipe:
    """Return how a model is tuned and fitted on some rows, for `run`, `compare` and `fit` alike.

    With no `prepare`, the model gets the preparation that suits it.
    """
    estimator, order = seeded(model.resolved.estimator, seed), rows.scale.levels.tolist()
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
    if model.follows_orca and (found := open_decision(estimator)):
        estimator.set_params(**{found[0]: found[1].usual_decision})
    metric_matters = bool(model.grid or open_decision(estimator))
    if prepare is None:
        prepare = _usual_preparation(model)
    prepare = prepare if prepare == "passthrough" else clone(prepare)
    if text_model is not None:
        (prepare if isinstance(prepare, PrepareColumns) else last).set_params(text_model=text_model)
    if isinstance(prepare, PrepareColumns) and ours and rows.scale.declared:
        prepare.set_params(order=order)
    if isinstance(prepare, PrepareColumns) and (constraints := _constraints(model)):
        _check_named(constraints, rows.X)
        prepare.set_params(keep_names=True)
    return Recipe(
        pipeline=seeded(Pipeline([("prepare", prepare), ("model", estimator)]), seed),
        grid=[
            (_in_model(axis), [seeded(v, seed) if is_estimator(v) else v for v in values])
            for axis, values in model.resolved.grid.items()
        ],
        names={_in_model(axis): name for axis, name in model.resolved.names.items()},
        metric=metric if metric_matters else "mae",
        inner_folds=inner_folds if model.grid else 5,
        seed=seed,
        max_rows=model.max_rows,
        first_wins=model.follows_orca,
        knows_order=ours,
        score_training=score_training,
        strategy=strategy,
        costs=None if costs is None else cost_matrix(costs, rows.scale.levels),
        refit_settings={_in_model(name): value for name, value in (refit_settings or {}).items()},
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
    fixed = {name: [value] for name, value in model.resolved.estimator.get_params().items()}
    named = (fixed | model.resolved.grid).items()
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
        return PrepareColumns(keep_names=False, selective=True)
    return Standardize() if prepare == "standardize" else "passthrough"


def _usual_preparation(model: Model) -> Any:
    """Leave a model the blanks and the columns that it deals with by itself."""
    kind = type(model.resolved.estimator).__name__
    takes = next((entry.takes for entry in CATALOGUE.values() if entry.model == kind), "numbers")
    if takes == "blanks":
        return PrepareColumns(fill=False, keep_names=False, selective=True)
    # The identity records the columns' names, which a saved Pipeline shows.
    return FunctionTransformer() if takes == "columns" else preparation("auto")
