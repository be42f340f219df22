"""Do the errors that `compare` claims, and the intervals of `auto`, hold on fresh rows?"""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

import ordinalkit as ok

FRESH = 2_000
MODELS = ["auto", "forest", "boosting", "pom"]
Maker = Callable[[np.random.Generator], tuple[pd.DataFrame, pd.DataFrame]]


def graded(latent: np.ndarray) -> np.ndarray:
    return 1 + np.digitize(latent, [-1.3, -0.4, 0.4, 1.3])


def measurements(rng: np.random.Generator, n_rows: int) -> pd.DataFrame:
    X = rng.normal(size=(n_rows, 3))
    latent = X @ [0.7, -0.4, 0] + rng.normal(size=n_rows)
    return pd.DataFrame(X.round(2), columns=["a", "b", "c"]).assign(y=graded(latent))


def stacked(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """300 rows, twice over."""
    rows = measurements(rng, 300)
    return pd.concat([rows, rows], ignore_index=True), measurements(rng, FRESH)


def numbered(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """300 rows, sorted by their target and then numbered with gaps, under a name of no help."""
    rows = measurements(rng, 300).sort_values("y", ignore_index=True)
    entries = 10_000 + np.cumsum(rng.integers(1, 500, 300 + FRESH))
    return rows.assign(entry=entries[:300]), measurements(rng, FRESH).assign(entry=entries[300:])


def visits(rng: np.random.Generator, n_groups: int, size: int, first: int = 0) -> pd.DataFrame:
    """Rows of groups that differ in their columns, and in a level of their own."""
    group = np.repeat(np.arange(n_groups), size)
    X = rng.normal(size=(n_groups, 3))[group] + 0.1 * rng.normal(size=(len(group), 3))
    latent = X @ [0.7, -0.4, 0] + rng.normal(size=n_groups)[group]
    y = graded(latent + 0.3 * rng.normal(size=len(group)))
    return pd.DataFrame(X.round(2), columns=["a", "b", "c"]).assign(group=first + group, y=y)


def patients(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """80 patients of 8 rows, with a `patient_id`."""
    old, new = visits(rng, 80, 8), visits(rng, FRESH, 1, first=80)
    return old.rename(columns={"group": "patient_id"}), new.rename(columns={"group": "patient_id"})


def _as_names(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(issuer="K" + rows.group.astype(str)).drop(columns="group")


def new_companies(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """120 companies of 5 rows, shuffled, and named in a category; then other companies."""
    old = visits(rng, 120, 5).sample(frac=1, random_state=rng, ignore_index=True)
    return _as_names(old), _as_names(visits(rng, FRESH, 1, first=120))


def known_companies(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The same, and then further rows of those companies."""
    rows = _as_names(visits(rng, 120, 20))
    early = np.arange(len(rows)) % 20 < 5
    return rows[early].sample(frac=1, random_state=rng, ignore_index=True), rows[~early]


CASES: dict[str, Maker] = {
    "Copied rows": stacked,
    "Numbered after sorting": numbered,
    "Patients, new ones": patients,
    "Companies, new ones": new_companies,
    "Companies, known ones": known_companies,
}


def one_run(make: Maker, seed: int, models: list[str] = MODELS) -> dict[str, float]:
    """Return the winner's claimed MAE and that on fresh rows, and the coverage of `auto`."""
    rows, fresh = make(np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore"):
        comparison = ok.compare(rows, "y", models=models, n_jobs=1)
        board = comparison.leaderboard.set_index("model")
        claimed = board.mae[comparison.best_name]
        if make is known_companies:
            claimed = comparison.known_groups_score
        best = comparison.best_model
        actual = ok.metrics.mae(fresh.y, best.predict(fresh[list(best.feature_names_in_)]))
        auto = ok.AutoOrdinal().fit(rows.drop(columns="y"), rows.y)
        low, high = auto.predict_interval(fresh.drop(columns="y")).T
    covered = np.mean((low <= fresh.y) & (fresh.y <= high))
    return {"Claimed MAE": claimed, "On fresh rows": actual, "90% intervals cover": covered}


def table(n_seeds: int = 20) -> pd.DataFrame:
    """Return the means over some seeds, with a row for each case."""
    runs = {name: [one_run(make, seed) for seed in range(n_seeds)] for name, make in CASES.items()}
    return pd.DataFrame({name: pd.DataFrame(own).mean() for name, own in runs.items()}).T
