"""How `compare` and `fit` set up a catalogue model for a table and a metric."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from ordinalkit.core.arguments import argument
from ordinalkit.core.costs import cost_matrix
from ordinalkit.data.costs import read_costs
from ordinalkit.data.rows import Rows
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.prediction.models.base import ProbabilisticClassifier
from ordinalkit.prediction.selection.budget import plan
from ordinalkit.prediction.selection.catalogue import Entry, Grid
from ordinalkit.prediction.selection.runs.models import Model
from ordinalkit.prediction.selection.runs.recipes import Recipe, metric_name, recipe_for
from ordinalkit.workflows.inputs import Notes


def chosen_metric(metric: str | None, costs: Any, search: str) -> str:
    """Check the arguments of these names, and return the metric's usual name."""
    if search not in ("walk", "grid"):
        raise ValueError(argument("search") + f" must be walk or grid; got {search!r}.")
    return metric_name(metric or ("mae" if costs is None else "mean_cost"), costs)


@dataclass(frozen=True)
class Tuning:
    """What a table's models are tuned for. `rows` are the training rows of its largest split."""

    rows: Rows
    metric: str
    costs: Any
    search: str
    seed: int
    folds: int = 5
    text_model: str | None = None
    keep_rows: bool = False

    @classmethod
    def of(
        cls,
        rows: Rows,
        metric: str,
        costs: Any,
        search: str,
        seed: int,
        folds: int = 5,
        text_model: str | None = None,
        keep_rows: bool = False,
    ) -> "Tuning":
        levels = rows.scale.levels.tolist()
        costs = None if costs is None else read_costs(costs, levels)
        return cls(rows, metric, costs, search, seed, folds, text_model, keep_rows)

    def notices(self) -> list[str]:
        """Say so if the costs seem to be rewards."""
        if self.costs is None:
            return []
        costs, ranks = cost_matrix(self.costs, self.rows.scale.levels), self.rows.ranks
        right, mirrored = costs[ranks, ranks], costs[ranks, len(costs) - 1 - ranks]
        if self.rows.row_weights @ right <= self.rows.row_weights @ mirrored:
            return []
        return ["By mean_cost, right predictions are worse than reversed ones. Check the costs."]

    def planned(
        self,
        entry: Entry,
        notes: Notes,
        settings: Mapping[str, Any] | None = None,
        searched: Grid | None = None,
        share: float = 1,
    ) -> Recipe:
        """Return a catalogue model's recipe, with an affordable search."""
        settings, searched = dict(settings or {}), searched or {}
        built = entry.build(**settings)
        if (
            self.costs is not None
            and isinstance(built, ProbabilisticClassifier)
            and "decision" not in searched
        ):
            settings.setdefault("decision", self.costs)  # whatever the metric
        if built.get_params(deep=False).get("random_state") is not None:
            settings["random_state"] = self.seed
        planned = plan(entry, len(self.rows.ranks), settings, searched, share)
        notes.add(*planned.notices, warn=False)
        model = Model(entry.name, settings=settings, grid=planned.grid, max_rows=planned.max_rows)
        # A summary needs the columns' names.
        prepare = PrepareColumns(selective=True) if hasattr(built, "summary") else None
        return self.recipe(model, prepare, planned.refit_settings)

    def recipe(
        self, model: Model, prepare: Any, refit_settings: Mapping[str, Any] | None = None
    ) -> Recipe:
        """Return any model's recipe. With no `prepare`, it gets the preparation that suits it."""
        recipe = recipe_for(
            model,
            self.rows,
            prepare=prepare,
            metric=self.metric,
            inner_folds=self.folds,
            seed=self.seed,
            costs=self.costs,
            strategy=self.search,
            refit_settings=refit_settings,
            text_model=self.text_model,
        )
        if self.keep_rows:
            names = (name for name in recipe.pipeline.get_params() if name.endswith("__keep_rows"))
            recipe.pipeline.set_params(**dict.fromkeys(names, True))
        return recipe


def fit_all(recipe: Recipe, rows: Rows, n_jobs: int | None) -> Any:
    """Return a recipe's search, fitted on all rows. By default it takes every core."""
    n_jobs = n_jobs or -1
    if not recipe.grid and recipe.pipeline.get_params().get("model__n_jobs", 1) is None:
        recipe = replace(recipe, pipeline=clone(recipe.pipeline).set_params(model__n_jobs=n_jobs))
    return recipe.fit(rows, n_jobs if len(rows.ranks) > 200 else 1)
