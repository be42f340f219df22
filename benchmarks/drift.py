"""On a drifting table, does the error that `compare` claims hold in the next period?"""

import warnings

import numpy as np
import pandas as pd

import ordinalkit as ok
from benchmarks.honesty_audit import MODELS, graded

DAYS = 1_000


def drifting(rng: np.random.Generator, n_rows: int = 1_200) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return rows whose level swings and whose slopes turn with time; then the next period's."""
    days = np.sort(rng.uniform(0, 1.1 * DAYS, int(1.1 * n_rows)))
    X = rng.normal(size=(len(days), 3))
    turn = 2 * days / DAYS
    level = np.interp(days, np.linspace(0, 1.1 * DAYS, 45), rng.normal(size=45))
    latent = X[:, 0] * np.cos(turn) + X[:, 1] * np.sin(turn) + level
    rows = pd.DataFrame(X.round(2), columns=["a", "b", "c"]).assign(
        date=pd.Timestamp("2020-01-01") + pd.to_timedelta(days.astype(int), unit="D"),
        y=graded(latent + 0.3 * rng.normal(size=len(days))),
    )
    return rows[days < DAYS], rows[days >= DAYS]


def one_run(seed: int, time: str | None, models: list[str] = MODELS) -> dict[str, float]:
    """Return the winner's claimed MAE, that of the next period, and whether the verdict warns."""
    rows, later = drifting(np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore"):
        comparison = ok.compare(rows, "y", time=time, models=models, n_jobs=1)
        predicted = comparison.best_model.predict(later)
    return {
        "Claimed MAE": comparison.leaderboard.set_index("model").mae[comparison.best_name],
        "In the next period": ok.metrics.mae(later.y, predicted),
        "Verdict warns": any("worse on the latest rows" in line for line in comparison.verdict),
    }


def table(n_seeds: int = 20) -> pd.DataFrame:
    """Return the means over some seeds, with `time` and without."""
    cases = {"With time": "date", "Without": None}
    runs = {name: [one_run(seed, time) for seed in range(n_seeds)] for name, time in cases.items()}
    return pd.DataFrame({name: pd.DataFrame(own).mean() for name, own in runs.items()}).T
