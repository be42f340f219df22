"""Time replicate weights and imputation beside R, and `tabulate` as its rows grow.

It needs R with survey, mice and ordinal (Debian's r-cran-survey, r-cran-mice and r-cran-ordinal).
The figure of each side is the first coefficient's standard error. In survey 4.1.1, svyolr gives 0
for it with replicates, though it fits each one.
"""

import numpy as np
import pandas as pd

import ordinalkit as ok
from benchmarks.honesty_inference import graded
from benchmarks.in_r import in_r, versions
from benchmarks.measure import measure
from benchmarks.pooling import DATA
from benchmarks.table import Row, growth, print_rows

LIVER = DATA / "tables" / "liver-stages.csv"
STAGES = "stage ~ albumin + age + hepato + log(copper) + log(chol)"
USED = ["stage", "albumin", "age", "hepato", "copper", "chol"]
RATINGS = "y ~ a + b + c + d + region"


def warm_up():
    replicates(500)[0]()
    ok.regress(STAGES, pd.read_csv(LIVER), impute=2, progress=False)


def _with_replicates(n_rows):
    """Return 40 strata of two clusters, with 80 sets of Fay's weights."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    stratum, side = rng.integers(0, 40, n_rows), rng.choice([-1, 1], n_rows)
    frame["y"] = graded(rng, frame.to_numpy() @ [0.5, -0.3, 0.2, 0] + 0.2 * side)
    frame["region"], frame["w"] = rng.choice(list("NESW"), n_rows), rng.uniform(1, 4, n_rows)
    factors = 1 + 0.5 * side[:, None] * rng.choice([-1, 1], (40, 80))[stratum]
    return frame.join(pd.DataFrame(factors).mul(frame.w, axis=0).add_prefix("rep"))


def _first_error(fit):
    return fit.coefficients["std_error"].iloc[0]


def replicates(n_rows):
    frame = _with_replicates(n_rows)
    design = {"replicate_weights": "rep*", "replicate_type": "fay", "replicate_scale": 0.5}
    return lambda: ok.regress(RATINGS, frame, sampling_weights="w", **design), _first_error


def imputations(n_copies):
    frame = pd.concat([pd.read_csv(LIVER)[USED]] * n_copies, ignore_index=True)
    # The copies stand for independent patients, so the audit must not cluster them.
    options = {"impute": 100, "cluster": "none", "n_jobs": 1, "progress": False}
    return lambda: ok.regress(STAGES, frame, **options), _first_error


def items(n_rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 6, (n_rows, 50))).add_prefix("q")
    frame["arm"], frame["w"] = rng.choice(["a", "b", "c"], n_rows), rng.uniform(1, 4, n_rows)
    frame["unit"] = rng.integers(0, 200, n_rows)
    design = {"sampling_weights": "w", "cluster": "unit"}
    return lambda: ok.tabulate(frame, by="arm", **design), lambda table: len(table.tests)


def svyolr(n_rows):
    design = """rows$y <- ordered(rows$y)
    design <- svrepdesign(data = rows, weights = ~w, repweights = "rep[0-9]+", type = "Fay",
                          rho = 0.5, mse = TRUE)"""
    work = f"sqrt(vcov(svyolr({RATINGS}, design))[1, 1])"
    return in_r(_with_replicates(n_rows), "survey", design, work)


def mice():
    prepare = """rows <- rows[!is.na(rows$stage), ]
    rows$stage <- ordered(rows$stage); rows$hepato <- factor(rows$hepato)"""
    work = f"""fits <- lapply(complete(mice(rows, m = 100, printFlag = FALSE, seed = 1), "all"),
                              function(filled) clm({STAGES}, data = filled))
    sqrt(pool.scalar(sapply(fits, function(fit) coef(fit)[["albumin"]]),
                     sapply(fits, function(fit) vcov(fit)["albumin", "albumin"]))$t)"""
    return in_r(pd.read_csv(LIVER)[USED], "mice ordinal", prepare, work)


def rows():
    """Yield the lines of the table."""

    def pair(name, size):
        requests = ((f"surveys.{name}", times * size) for times in (1, 10))
        return measure(*requests, cap=600, quick=True)

    few, many = pair("replicates", 20_000)
    yield Row("80 replicates on 20,000 rows, beside svyolr", "50x", few, svyolr(20_000))
    yield growth("The same, ten times the rows", many, few)
    few, many = pair("imputations", 1)
    yield Row("100 imputations of the liver table, beside mice and clm", "5x", few, mice())
    yield growth("The same, ten times the rows", many, few)
    few, many = pair("items", 20_000)
    yield growth("tabulate on 50 items, 200,000 rows against 20,000", many, few)


if __name__ == "__main__":
    print(versions("survey mice ordinal"))
    print_rows(rows())
