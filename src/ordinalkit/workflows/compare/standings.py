"""Rank the models of a comparison, and find ties by a jackknife of their paired differences."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.core.confusion import ConfusionMatrix, scale_step
from ordinalkit.core.types import Floats, Ints
from ordinalkit.metrics import Scorer, scorer_names
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.selection.catalogue import BASELINE, find
from ordinalkit.report.findings import Leaderboard, Standing, describe_parameters
from ordinalkit.workflows.compare.contest import ComparedRun

_BLOCKS = 100


def leaderboard(
    runs: dict[str, list[ComparedRun]], held_out: dict[str, HeldOut], scorer: Scorer, repeats: float
) -> Leaderboard:
    """Rank the models by their mean. Those with failed runs come last, since theirs is partial.

    `held_out` has the models that finished every run. Each row is in it about `repeats` times.
    """
    standings = [_standing(name, own) for name, own in runs.items()]

    def place(standing: Standing) -> tuple[bool, float, bool]:
        mean = np.nan_to_num(scorer.sign * standing.means.get(scorer.name, np.nan), nan=-np.inf)
        return not standing.complete, -round(float(mean), 12), standing.model != BASELINE

    board = Leaderboard(scorer.name, sorted(standings, key=place), BASELINE)
    if (winner := board.winner) is None:
        return board
    blocks = jackknife_blocks(held_out[winner.model].units)
    own = jackknife_scores(held_out[winner.model], blocks, scorer)
    margins = {}
    for name, rows in held_out.items():
        gaps = jackknife_scores(rows, blocks, scorer) - own
        error = np.sqrt((len(gaps) - 1) * gaps.var() * repeats)
        margins[name] = float(special.stdtrit(max(len(gaps) - 1, 1), 0.975) * error)
    return replace(board, margins=margins, step=scale_step(held_out[winner.model].scale))


def _standing(model: str, runs: list[ComparedRun]) -> Standing:
    done = [run for run in runs if run.error is None]
    names = list(dict.fromkeys([*scorer_names(), *(name for run in done for name in run.metrics)]))
    values = pd.DataFrame([run.metrics for run in done], columns=names, dtype=float)
    choices = Counter(describe_parameters(run.parameters) for run in done)
    usual, times = choices.most_common(1)[0] if done else ("", 0)
    if times < len(done):
        usual = f"{usual} ({times} of {len(done)})"
    if pool := next(filter(None, (run.within for run in done)), None):
        usual = f"fitted and timed within {pool}"
    return Standing(
        model=model,
        complexity=find(model).complexity,
        means=values.mean().to_dict(),
        spreads=values.std().to_dict(),
        runs=len(done),
        planned=len(runs),
        parameters=usual,
        seconds=sum(sum(run.times.values()) for run in runs),
    )


def jackknife_blocks(units: Ints) -> Ints:
    """Deal the independent units, which are rows or groups, into blocks for the jackknife."""
    distinct, unit = np.unique(units, return_inverse=True)
    return np.random.default_rng(0).permutation(len(distinct))[unit] % _BLOCKS


def metric_of(rows: HeldOut, scorer: Scorer) -> float:
    """Return the metric over some held-out rows."""
    if scorer.name == "rps":
        return float(np.average(rows.rps(), weights=rows.weights))
    size = len(rows.scale)
    counts = np.bincount(rows.true * size + rows.predicted, rows.weights, size**2)
    table = ConfusionMatrix(counts.reshape(size, size).astype(float), rows.scale.positions)
    return scorer.sign * scorer.of_table(table, rows.scale)


def jackknife_scores(rows: HeldOut, blocks: Ints, scorer: Scorer, n_blocks: int = 0) -> Floats:
    """Return the delete-a-block jackknife's scores: over all the rows but one block's, for each."""
    size, n_blocks = len(rows.scale), n_blocks or blocks.max() + 1
    if n_blocks < 2:
        return np.zeros(1)
    if scorer.name == "rps":
        sums, totals = (np.bincount(blocks, rows.weights * v, n_blocks) for v in (rows.rps(), 1))
        return (sums - sums.sum()) / (totals.sum() - totals)
    cells = (blocks * size + rows.true) * size + rows.predicted
    counts = np.bincount(cells, rows.weights, n_blocks * size**2).reshape(-1, size, size)
    others = (np.delete(counts, block, axis=0).sum(axis=0) for block in range(n_blocks))
    tables = (ConfusionMatrix(table, rows.scale.positions) for table in others)
    return np.array([scorer.of_table(table, rows.scale) for table in tables])
