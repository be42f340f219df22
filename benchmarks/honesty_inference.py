"""Do 95% intervals cover? Each case draws a table, and returns its answers beside the truth."""

import warnings
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

import ordinalkit as ok

CUTS = np.array([-1.0, 0.0, 1.2])
#: By name, a row with ``estimate``, ``lower`` and ``upper``, and the true value.
Answers = dict[str, tuple[pd.Series, float]]


def graded(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return 1 + np.digitize(eta + rng.logistic(size=len(eta)), CUTS)


def shares_at(eta: np.ndarray) -> np.ndarray:
    """Return the levels' probabilities, averaged over some values of the linear predictor."""
    return np.diff(expit(CUTS - eta[:, None]).mean(axis=0), prepend=0, append=1)


@cache
def normal_points() -> np.ndarray:
    from scipy.special import ndtri

    return ndtri((np.arange(20_000) + 0.5) / 20_000)


def grouped(
    rng: np.random.Generator, sizes: np.ndarray, n_treated: int, effect=0.0
) -> pd.DataFrame:
    g = np.repeat(np.arange(len(sizes)), sizes)
    t, x = 1.0 * (rng.permutation(len(sizes)) < n_treated)[g], rng.normal(size=len(g))
    eta = effect * t + 0.5 * x + 0.8 * rng.normal(size=len(sizes))[g]
    return pd.DataFrame({"g": g, "t": t, "x": x, "y": graded(rng, eta)})


def clusters(rng: np.random.Generator, count: int, n_treated: int, uneven: bool) -> Answers:
    sizes = np.ceil(rng.lognormal(2.5, 1.1, count)).astype(int) if uneven else np.full(count, 20)
    fit = ok.regress("y ~ t + x", grouped(rng, sizes, n_treated), cluster="g")
    return {"coefficient": (fit.coefficients.loc["t"], 0)}


def random_intercepts(rng: np.random.Generator, count: int) -> Answers:
    fit = ok.regress("y ~ t + x + (1 | g)", grouped(rng, np.full(count, 20), count // 2, 0.0))
    p = fit.term_tests().loc["t", "p_value"]
    test = pd.Series({"estimate": 0, "lower": 0.05 - p, "upper": 1})
    return {"coefficient": (fit.coefficients.loc["t"], 0), "test of the term": (test, 0)}


def fitted_pom(rng: np.random.Generator, fault: str) -> Answers:
    """`fit --model pom` on a null effect."""
    if fault == "groups":
        rows, given = grouped(rng, np.full(30, 15), 15), {"group": "g"}
    else:
        x = rng.normal(size=400)
        rows = pd.DataFrame({"t": x + rng.normal(size=400), "x": x, "y": graded(rng, 1.5 * x)})
        given = {"weight": "w"} if fault == "weights" else {}
        if fault == "weights":
            rows["w"] = rng.integers(200, 2000, 400)
        else:
            rows.loc[rng.random(400) < 0.3, "x"] = np.nan
    summary = ok.fit_table(rows, "y", n_jobs=1, **given).summary()
    return {"coefficient": (summary.coefficients.loc["t"], 0)}


def survey(rng: np.random.Generator, n_strata: int = 20, n_units: int = 3) -> pd.DataFrame:
    """Clusters that differ in x, with unequal weights."""
    unit = np.repeat(np.arange(n_strata * n_units), 15)
    x = 0.8 * rng.normal(size=n_strata * n_units)[unit] + 0.6 * rng.normal(size=len(unit))
    t = rng.integers(0, 2, len(unit))
    return pd.DataFrame(
        {
            "stratum": unit // n_units,
            "unit": unit,
            "x": x,
            "t": t,
            "w": rng.uniform(1, 4, len(unit)),
        }
    ).assign(y=graded(rng, 1.2 * x + 0.5 * t))


DESIGN = {"strata": "stratum", "cluster": "unit", "sampling_weights": "w"}


def averages_under_a_design(rng: np.random.Generator) -> Answers:
    fit, eta = ok.regress("y ~ x + t", survey(rng), **DESIGN), 1.2 * normal_points()
    return {
        "averaged probability": (fit.probabilities({"t": 1}).iloc[0], shares_at(eta + 0.5)[0]),
        "average effect": (
            fit.average_effects("t").iloc[0],
            (shares_at(eta + 0.5) - shares_at(eta))[0],
        ),
    }


def subgroup(rng: np.random.Generator) -> Answers:
    rows = survey(rng, 50, 2)
    few = ok.regress("y ~ x + t", rows, subset="stratum < 3", **DESIGN)
    shares = ok.tabulate(rows, ["y"], subset="t == 1 & stratum < 20", **DESIGN).shares
    return {
        "coefficient in 3 of 50 strata": (few.coefficients.loc["x"], 1.2),
        "share": (shares.iloc[0], shares_at(1.2 * normal_points() + 0.5)[0]),
    }


def with_blanks(rng: np.random.Generator, n_groups: int = 0) -> Answers:
    """30% of x is blank, the more so the higher y and z are."""
    n_rows = 600
    z = rng.normal(size=n_rows)
    x, g = 0.4 * z + rng.normal(size=n_rows), np.arange(n_rows) % max(n_groups, 1)
    eta = 0.6 * x + 0.4 * z + 0.6 * x * z + (0.8 * rng.normal(size=n_groups)[g] if n_groups else 0)
    y = graded(rng, eta)
    x[rng.random(n_rows) < expit(-2.6 + 0.6 * y + 0.4 * z)] = np.nan
    formula = "y ~ x * z" + " + (1 | g)" * bool(n_groups)
    rows = pd.DataFrame({"x": x, "z": z, "y": y, "g": g})
    found = ok.regress(
        formula, rows, impute=10, n_jobs=1, random_state=rng.integers(2**31)
    ).coefficients
    return {"main effect": (found.loc["x"], 0.6), "interaction": (found.loc["x:z"], 0.6)}


def measurement(rng: np.random.Generator) -> Answers:
    x, z = rng.normal(size=(2, 300))
    rows = pd.DataFrame({"x": x, "z": z, "y": np.exp((x + z + rng.logistic(size=300)) / 4)})
    fit = ok.regress("y ~ x + z", rows)
    mean = np.exp(1 / 4 + 1 / 32) * (np.pi / 4) / np.sin(np.pi / 4)
    at = {"x": 1}
    return {
        "mean": (fit.means(at).iloc[0], mean),
        "median": (fit.quantiles(at).iloc[0], np.exp(1 / 4)),
    }


def trial(rng: np.random.Generator) -> Answers:
    x, t = rng.normal(size=300), np.arange(300) % 2
    fit = ok.regress(
        "y ~ t + x", pd.DataFrame({"x": x, "t": t, "y": graded(rng, 0.7 * t + 1.2 * x)})
    )
    control, treated = (shares_at(1.2 * normal_points() + shift) for shift in (0, 0.7))
    risks = fit.average_effects("t", of="cumulative")
    return {
        "risk difference": (risks.iloc[1], (treated - control)[:2].sum()),
        "win probability": (
            fit.win_probability("t").iloc[0],
            treated @ (control.cumsum() - control / 2),
        ),
    }


CASES: dict[str, Callable[[np.random.Generator], Answers]] = {
    "30 uneven clusters": partial(clusters, count=30, n_treated=15, uneven=True),
    "3 of 30 clusters treated": partial(clusters, count=30, n_treated=3, uneven=False),
    "100 even clusters": partial(clusters, count=100, n_treated=50, uneven=False),
    "Random intercepts, 6 groups": partial(random_intercepts, count=6),
    "Random intercepts, 10 groups": partial(random_intercepts, count=10),
    "Random intercepts, 100 groups": partial(random_intercepts, count=100),
    "`fit`, 30% of a confounder blank": partial(fitted_pom, fault="blanks"),
    "`fit`, sampling weights": partial(fitted_pom, fault="weights"),
    "`fit`, groups": partial(fitted_pom, fault="groups"),
    "A survey": averages_under_a_design,
    "A survey's subgroup": subgroup,
    "30% imputed": with_blanks,
    "30% imputed, random intercepts": partial(with_blanks, n_groups=60),
    "A measurement": measurement,
    "A trial": trial,
}


def _one_run(case: str, seed: int) -> list[tuple]:
    with warnings.catch_warnings(action="ignore"):
        answers = CASES[case](np.random.default_rng(seed))
    return [
        (
            case,
            name,
            row["lower"] <= truth <= row["upper"],
            row["estimate"] / truth - 1 if truth else np.nan,
        )
        for name, (row, truth) in answers.items()
    ]


def table(n_runs: int = 1_000, cases=CASES, n_jobs: int = -1) -> pd.DataFrame:
    """Return each answer's coverage, and its bias as a share of the truth."""
    jobs = (delayed(_one_run)(case, seed) for case in cases for seed in range(n_runs))
    rows = [row for run in Parallel(n_jobs)(jobs) for row in run]
    frame = pd.DataFrame(rows, columns=["Case", "Answer", "Covers", "Bias"])
    return frame.groupby(["Case", "Answer"], sort=False).mean()


def simulated_power(n_runs: int = 1_000) -> pd.Series:
    """Run trials of the size that the formula gives for a power of 0.8, with unequal arms."""
    shares = shares_at(np.zeros(1))
    n_rows = round(ok.sample_size(shares, np.exp(0.6), allocation=2 / 3))
    t, found = 1 * (np.arange(n_rows) % 3 > 0), []
    for seed in range(n_runs):
        rows = pd.DataFrame({"t": t, "y": graded(np.random.default_rng(seed), 0.6 * t)})
        found.append(ok.regress("y ~ t", rows).coefficients["p_value"].iloc[0] < 0.05)
    formula = ok.power(shares, np.exp(0.6), n_rows, allocation=2 / 3)
    return pd.Series({"Formula": formula, "Simulated": np.mean(found)})
