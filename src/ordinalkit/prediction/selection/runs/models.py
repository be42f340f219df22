"""A model with its settings and its grid."""

from collections.abc import Mapping
from typing import Any

from ordinalkit.core.nesting import final_model
from ordinalkit.prediction.models.rules import whole
from ordinalkit.prediction.selection.runs.datasets import require
from ordinalkit.prediction.selection.runs.estimators import resolve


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

    #: Whether the first of tied cells wins, and the usual decision serves every metric.
    follows_orca = False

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
        self.resolved = resolve(estimator, settings or {}, grid)
        self.max_rows = max_rows
        if isinstance(estimator, str) and "." not in estimator:
            usual = estimator.lower()
        else:
            usual = type(final_model(self.resolved.estimator)).__name__
        self.name = usual if name is None else name

    @property
    def grid(self) -> dict[str, list[Any]]:
        """The values that are searched."""
        return {self.resolved.names[full]: values for full, values in self.resolved.grid.items()}

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.resolved.estimator!r}>"
