"""Rank the models of a one-dataset experiment."""

from collections import Counter

import numpy as np
import pandas as pd

from ordinalkit.experiments.records import Run
from ordinalkit.experiments.results import Results
from ordinalkit.metrics import scorer, scorer_names
from ordinalkit.report.findings import Leaderboard, Standing, describe_parameters
from ordinalkit.selection.catalogue import BASELINE


def leaderboard(results: Results, metric: str) -> Leaderboard:
    """Rank the models by their mean. Those with failed runs come last, since theirs is partial."""
    by_model: dict[str, list[Run]] = {}
    for run in results.runs:
        by_model.setdefault(run.model, []).append(run)
    standings = [_standing(name, runs) for name, runs in by_model.items()]
    sign = scorer(metric).sign

    def place(standing: Standing) -> tuple[bool, float, bool]:
        mean = np.nan_to_num(sign * standing.means[metric], nan=-np.inf)
        return not standing.complete, -round(float(mean), 12), standing.model != BASELINE

    return Leaderboard(metric, sorted(standings, key=place), BASELINE)


def _standing(model: str, runs: list[Run]) -> Standing:
    done = [run for run in runs if run.error is None]
    values = pd.DataFrame([run.metrics for run in done], columns=scorer_names(), dtype=float)
    choices = Counter(describe_parameters(run.parameters) for run in done)
    usual, times = choices.most_common(1)[0] if done else ("", 0)
    return Standing(
        model=model,
        means=values.mean().to_dict(),
        spreads=values.std().to_dict(),
        runs=len(done),
        planned=len(runs),
        parameters=usual if times == len(done) else f"{usual} ({times} of {len(done)})",
        seconds=sum(sum(run.times.values()) for run in runs),
    )
