"""On a drifting table, do the claimed error and the 90% intervals hold in the next period?"""

import argparse
import warnings
from typing import Any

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
    """Return the winner's claimed MAE, and how the next period bears out that and the intervals."""
    rows, later = drifting(np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore"):
        comparison = ok.compare(rows, "y", time=time, models=models, n_jobs=1)
        fitted = ok.fit_table(rows, "y", model=models[-1], time=time, n_jobs=1)
        return {
            "Claimed MAE": comparison.leaderboard.set_index("model").mae[comparison.best_name],
            "In the next period": ok.metrics.mae(later.y, comparison.best_model.predict(later)),
            "Coverage of compare": coverage(comparison.best_model, later),
            "Coverage of fit": coverage(fitted.model, later),
        }


def coverage(model: Any, rows: pd.DataFrame) -> float:
    """Return the share of the rows whose level is in the model's 90% interval."""
    predicted = ok.predict_table(model, rows, coverage=0.9).table
    return rows.y.between(predicted.interval_lower, predicted.interval_upper).mean()


def table(n_seeds: int = 20, models: list[str] = MODELS) -> pd.DataFrame:
    """Return the means over some seeds: with `time`, with the audit's choice, and shuffled."""
    means = {}
    for name, time in {"With time": "date", "Without": None, "time='none'": "none"}.items():
        means[name] = pd.DataFrame([one_run(seed, time, models) for seed in range(n_seeds)]).mean()
    return pd.DataFrame(means).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two seeds, in place of twenty")
    parser.add_argument("--models", default="pom,forest", help="`fit` gets the last of them")
    options = parser.parse_args()
    print(table(2 if options.quick else 20, options.models.split(",")).round(3).to_string())
