"""The diagnostics of a comparison's best model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.prediction.models.operating_points import OperatingPoint

if TYPE_CHECKING:  # the search is slow to import, and reading findings does not need it
    from ordinalkit.prediction.selection.search.estimator import OrdinalSearchCV


class Probabilities(NamedTuple):
    """A model fitted on all rows, and its held-out probabilities beside the true ranks."""

    name: str
    model: Any
    levels: list[Any]
    ranks: Ints
    held_out: Floats


class Segments(NamedTuple):
    """The segments with a clearly greater `metric`, as in `Comparison.segments`, of `n_tested`."""

    table: pd.DataFrame
    metric: str
    n_tested: int


class FlagAdvice(NamedTuple):
    """A level to flag, its `cut` in words, and the `share` of rows that reach it.

    `points` has what some settings give, such as ("budget", 0.1). The one to suggest is first.
    """

    level: Any
    cut: str
    share: float
    points: dict[tuple[str, float], OperatingPoint]


class SavedModel(NamedTuple):
    """The model that a comparison saved, and its file."""

    name: str
    path: Path


class OddsRatios(NamedTuple):
    """POM's odds ratios, or None where `notes` say why there are none."""

    table: pd.DataFrame | None
    notes: list[str]


@dataclass(frozen=True)
class IntervalQuality:
    """Conformal intervals' held-out coverage, overall and by true level, and their mean width."""

    coverage: float
    width: float
    by_level: dict[Any, float]


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """What is known of the winner.

    Attributes
    ----------
    search : OrdinalSearchCV
        Tuned and fitted on all rows, where it chose `parameters`.
    y_true, y_pred, weights : arrays
        The held-out rows of every split together.
    y_baseline : array or None
        The baseline's predictions for those rows.
    cuts, operating_points, segments
        As `Comparison` gives them.
    flag_advice : FlagAdvice or None
        If the probabilities can find a level that the decision neglects.
    importances : DataFrame or None
        Permutation importance: a row for each column of the table, and a column for each split.
    importance_metric : str
        The metric whose worsening that is.
    main_columns : list of str
        The table's columns, the most important first.
    intervals : dict
        The quality of the intervals, for each coverage asked.
    intervals_by_level : IntervalQuality or None
        That of the 90% intervals that are calibrated for each level.
    probabilities : Probabilities or None
        Of the best model that has any.
    words : dict
        For each column of text, its predictive words with their contributions to its score.
    explained : list of dict
        Some held-out rows' ``true`` and ``predicted`` levels and ``reasons``, on request.
    """

    search: "OrdinalSearchCV"
    parameters: str
    y_true: Array
    y_pred: Array
    weights: Floats | None
    y_baseline: Array | None
    cuts: pd.DataFrame
    operating_points: Callable[[Any], pd.DataFrame]
    segments: Segments
    flag_advice: FlagAdvice | None
    importances: pd.DataFrame | None
    importance_metric: str
    main_columns: list[str]
    intervals: dict[float, IntervalQuality]
    intervals_by_level: IntervalQuality | None
    probabilities: Probabilities | None
    odds_ratios: OddsRatios
    words: dict[str, list[tuple[str, float]]]
    explained: list[dict[str, Any]] = field(default_factory=list)
