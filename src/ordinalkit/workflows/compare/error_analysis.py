"""The winner's held-out errors, by cut and by segment. Each is measured when first asked for."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ordinalkit.data.problem import Problem
from ordinalkit.data.rows import take_rows
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.selection.runs.datasets import OuterSplit
from ordinalkit.report.findings import Leaderboard, Segments
from ordinalkit.workflows.compare.cuts import cut_table
from ordinalkit.workflows.compare.segments import worse_segments


class ErrorAnalysis:
    """A comparison's winner beside its baseline.

    Attributes
    ----------
    winner : str
    ranker : str or None
        The winner or, if it has no probabilities, the best model that has.
    rows : HeldOut
        The winner's predictions, with the probabilities of the `ranker`.
    baseline : HeldOut, or None if one of its runs failed
    repeats : float
        About how many times each of the table's rows was held out.
    """

    def __init__(
        self,
        board: Leaderboard,
        held_out: dict[str, HeldOut],
        problem: Problem,
        splits: list[OuterSplit],
        scorer: Scorer,
        repeats: float,
    ) -> None:
        assert board.winner is not None
        self._problem, self._splits, self._scorer = problem, splits, scorer
        self.winner, self.repeats = board.winner.model, repeats
        self.baseline = held_out.get(board.baseline)
        finished = (s.model for s in board.standings if s.complete and s.model != board.baseline)
        rankers = (name for name in finished if held_out[name].probabilities is not None)
        self.ranker = next(rankers, None)
        probabilities = held_out[self.ranker or self.winner].probabilities
        self.rows = replace(held_out[self.winner], probabilities=probabilities)

    @cached_property
    def cuts(self) -> pd.DataFrame:
        """See `Comparison.cuts`."""
        return cut_table(self.rows, self.repeats)

    @cached_property
    def segments(self) -> Segments:
        """See `Comparison.segments`."""
        parts = [take_rows(split.rows.X, split.test) for split in self._splits]
        if isinstance(parts[0], pd.DataFrame):
            X = pd.concat(parts, ignore_index=True)
        else:
            X = pd.DataFrame(np.concatenate(parts), columns=self._problem.X.columns)
        return worse_segments(X, self.rows, self.baseline, self._scorer, self.repeats)
