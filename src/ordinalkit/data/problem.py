"""A table with its roles settled: the target and its scale, the features, weights and groups."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit import datasets
from ordinalkit.core.messages import did_you_mean, listing
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.audit_findings import Audit
from ordinalkit.data.questions import Question
from ordinalkit.data.reading.options import DETECT, ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.spelling import key
from ordinalkit.data.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Problem:
    """The labelled rows of a table, ready for `PrepareColumns` and a model.

    Attributes
    ----------
    X : DataFrame
        The columns that are used, as the schema reads them. The frame carries that schema.
    y : Series
        An ordered Categorical.
    notices : list of str
        Everything that was assumed, skipped or left out.
    left_out : dict
        The reason for each column that is not a feature.
    kept : int array
        Each row's position among all the table's rows, labelled or not.
    cuts : list of float, or None
        The cut points that graded a continuous target.
    weight : str, optional
        The column that `weights` came from.
    counted : bool
        Whether the levels are a run of whole numbers that nobody declared.
    convention : dict
        The file's separator and decimal mark.
    target_schema : ColumnSchema, optional
        What the target's codes mean.
    labels_of_columns : dict
        The variable label of each column that has one.
    audit : Audit
        What was found in the rows and columns. `X` and `groups` follow it already.
    timeline : Timeline, optional
        If given, every split tests on later rows than it trains on.
    test : Problem, optional
        Another table's rows, to test on in place of folds.
    imputations : int array, optional
        For stacked imputations, each row's, from 0. Each has the same rows in the same order.
    leakage_questions : list of Question
        To be answered before a model of these features is saved.
    """

    name: str
    X: pd.DataFrame
    y: pd.Series
    weights: Floats | None = None
    groups: Ints | None = None
    notices: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    kept: Ints | None = None
    cuts: list[float] | None = None
    weight: str | None = None
    counted: bool = False
    convention: dict[str, Any] = field(default_factory=dict)
    labels_of_columns: dict[str, str] = field(default_factory=dict)
    target_schema: ColumnSchema | None = None
    audit: Audit = field(default_factory=Audit)
    timeline: Timeline | None = None
    test: "Problem | None" = None
    imputations: Ints | None = None
    leakage_questions: list[Question] = field(default_factory=list)

    @property
    def time(self) -> Floats | None:
        """Each row's time, as a number."""
        return None if self.timeline is None else self.timeline.values

    @property
    def target(self) -> str:
        """The target column's name."""
        return str(self.y.name)

    @property
    def order(self) -> list[Any]:
        """The levels, from lowest to highest."""
        return list(self.y.cat.categories.tolist())

    @property
    def labels(self) -> pd.Series:
        """`y` as a model should get it: counted levels as plain numbers, with no gaps filled."""
        return self.y.astype(np.int64) if self.counted else self.y


def open_table(
    source: Any, reading: ReadOptions = DETECT, *, may_lack_columns: bool = False
) -> Table:
    """Open a frame, a file or else a built-in dataset."""
    if not isinstance(source, str | os.PathLike):
        return Table(source, reading, may_lack_columns=may_lack_columns)
    path = Path(source)
    if path.exists() and not path.is_dir():
        return Table(path, reading, may_lack_columns=may_lack_columns)
    if key(source) not in datasets.BUILT_IN:
        if path.is_dir():
            raise ValueError(f"{str(source)!r} is a folder. Give the table's own file.")
        nearby = (
            [other.name for other in path.parent.glob(f"*{path.suffix}")] if path.suffix else []
        )
        hint = did_you_mean(path.name, nearby or datasets.BUILT_IN)
        if hint is None:
            hint = f"The built-in datasets are {listing(datasets.BUILT_IN)}."
        raise FileNotFoundError(f"There is no file or built-in dataset {str(source)!r}. {hint}")
    table = Table(pd.concat(datasets.load(key(source)), axis=1), reading, name=key(source))
    table.built_in = True
    return table
