"""Do `regress`, `fit` and `tabulate` hold their level when nobody names the clusters?

python -m benchmarks.clusters [--quick] [--each-layout] [--commands regress tabulate fit]
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import ordinalkit as ok

N_PATIENTS, N_VISITS = 60, 8
#: The intraclass correlations of the latent response.
CORRELATIONS = {"moderate": 0.3, "weak": 0.06, "none": 0.0}
LAYOUTS = [(codes, rows) for codes in ("text", "numbers") for rows in ("sorted", "shuffled")]


def trial(seed: int, correlation: float, codes: str = "text", rows: str = "sorted") -> pd.DataFrame:
    """Return patients' visits. Each patient has one arm, which has no effect."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(N_PATIENTS), N_VISITS)
    spread = np.sqrt(correlation / (1 - correlation) * np.pi**2 / 3)
    latent = spread * rng.normal(size=N_PATIENTS)[patient] + rng.logistic(size=len(patient))
    numbers = np.sort(rng.choice(np.arange(10_000, 99_999), N_PATIENTS, replace=False))[patient]
    table = pd.DataFrame(
        {
            "c7": [f"K{number}" for number in numbers] if codes == "text" else numbers,
            "drug": rng.permutation(np.arange(N_PATIENTS) % 2)[patient],
            "y": 1 + np.digitize(latent, [-1.5, -0.5, 0.5, 1.5]),
        }
    )
    return table if rows == "sorted" else table.sample(frac=1, random_state=rng, ignore_index=True)


def by_regress(table: pd.DataFrame, **options: Any) -> float:
    return float(ok.regress("y ~ drug", table, **options).coefficients.loc["drug", "p_value"])


def by_tabulate(table: pd.DataFrame, **options: Any) -> float:
    tests = ok.tabulate(table, "y", by="drug", **options).tests
    return float(tests.set_index("of").loc["shift", "p_value"])


def by_fit(table: pd.DataFrame, cluster: str | None = None) -> float:
    fitted = ok.fit_table(table, "y", group=cluster)
    return float(fitted.summary().coefficients.loc["drug", "p_value"])


COMMANDS: dict[str, Callable[..., float]] = {
    "regress": by_regress,
    "tabulate": by_tabulate,
    "fit": by_fit,
}


def measure(command: str, correlation: float, n_runs: int, layouts: list[Any]) -> dict[str, float]:
    """Return the shares of runs that reject, and that are clustered. The `layouts` take turns."""
    p_value = COMMANDS[command]
    tables = (trial(seed, correlation, *layouts[seed % len(layouts)]) for seed in range(n_runs))
    audited, independent = np.array([(p_value(t), p_value(t, cluster="none")) for t in tables]).T
    return {
        "rejects": np.mean(audited < 0.05),
        "with independent errors": np.mean(independent < 0.05),
        "errors changed": np.mean(~np.isclose(audited, independent, rtol=1e-4)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="40 runs, and not 500")
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--each-layout", action="store_true", help="all the runs in each layout")
    options = parser.parse_args()
    n_runs = 40 if options.quick else 500
    layouts = {"all in turn": LAYOUTS}
    if options.each_layout:
        layouts = {", ".join(layout): [layout] for layout in LAYOUTS}
    print(f"Shares of {n_runs} runs that reject a true null at 5%")
    for command in options.commands:
        with warnings.catch_warnings(action="ignore"):
            rows = {
                (name, layout): measure(command, correlation, n_runs, own)
                for name, correlation in CORRELATIONS.items()
                for layout, own in layouts.items()
            }
        table = pd.DataFrame(rows).T.rename_axis(["correlation", "layout"])
        print(f"\n{command}\n{table.to_string(float_format='{:.1%}'.format)}", flush=True)


if __name__ == "__main__":
    main()
