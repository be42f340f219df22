"""Time `regress` with random effects beside R's clmm: ``python -m benchmarks.mixed``.

It needs R with the package ordinal (Debian's r-cran-ordinal). Both sides start from a table in
memory, run on one thread, and end with standard errors. clmm is slow, so it runs once a case.
"""

import argparse
import os
import shutil
from itertools import chain
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

import ordinalkit as ok
from benchmarks.in_r import in_r
from benchmarks.measure import measure
from benchmarks.table import Row, growth, print_rows

DATA = Path(os.environ.get("ORDINALKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
SOUP, LECTURES = (DATA / "tables" / f"{name}.csv" for name in ("soup-sureness", "lecture-ratings"))
ILLNESS = DATA / "tables" / "illness-weeks.csv"
SLOPE = "severity ~ arm * sqrt(week) + (1 + sqrt(week) | id)"
RATINGS = "rating ~ service + age + semester + (1 | student) + (1 | lecturer)"
CASES = {
    "Soup, nested": (SOUP, "SURENESS ~ PROD + (1 | RESP) + (1 | RESP:PROD)", 1847),
    "Soup, a slope": (SOUP, "SURENESS ~ PROD + (1 + PROD | RESP)", 1847),
    "Soup, crossed": (SOUP, "SURENESS ~ PROD + (1 | RESP) + (1 | PRODID)", 1847),
    "Lectures, crossed": (LECTURES, RATINGS, 10_000),
}
_FACTORS = """
factors <- c("SURENESS", "rating", "RESP", "PRODID", "student", "lecturer", "severity", "id")
for (name in intersect(names(rows), factors)) rows[[name]] <- factor(rows[[name]])
"""


def warm_up():
    ok.regress("y ~ a + (1 | group)", _grouped(1000))


def ours(path, formula, n_rows):
    return _work(formula, pd.read_csv(path, nrows=n_rows))


def scaling(n_rows):
    return _work("y ~ a + b + c + (1 | group)", _grouped(n_rows))


def slope_scaling(n_subjects):
    return _work("y ~ arm * time + (1 + time | id)", _visits(n_subjects))


def clmm(path, formula, n_rows):
    work = f"fit <- clmm({formula}, data = rows); vcov(fit); logLik(fit)"
    return in_r(pd.read_csv(path, nrows=n_rows), "ordinal", _FACTORS, work)


def _work(formula, frame):
    def work():
        fit = ok.regress(formula, frame, progress=False)
        has_errors = fit.coefficients["std_error"].gt(0).all()
        return fit.log_likelihood if fit.converged and has_errors else np.nan

    return work, float


def _grouped(n_rows):
    """Return rows in no order, with about ten in each group."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    group = rng.integers(0, n_rows // 10, n_rows)
    latent = frame @ [0.5, -0.3, 0.2] + rng.normal(size=n_rows)[group] + rng.logistic(size=n_rows)
    return frame.assign(group=group, y=np.digitize(latent, [-2, -0.5, 0.5, 2]))


def _visits(n_subjects):
    """Return four visits of each subject, with effects as large as those of the illness trial."""
    rng = np.random.default_rng(0)
    subject, visit = np.divmod(np.arange(4 * n_subjects), 4)
    time, arm = np.sqrt([0, 1, 3, 6])[visit], subject % 2
    start, other = rng.normal(size=(2, n_subjects))[:, subject]
    slope = -0.9 - 1.7 * arm - 0.55 * start + 1.3 * other
    latent = 2.6 * start + slope * time + rng.logistic(size=len(time))
    y = np.digitize(latent, [-7.4, -3.5, -0.9])
    return pd.DataFrame({"id": subject, "arm": arm, "time": time, "y": y})


def slope_rows(quick):
    """Yield the lines for a random slope by quadrature. clmm has only Laplace's approximation."""
    n_rows = 400 if quick else 1603
    (own,) = measure(("mixed.ours", str(ILLNESS), SLOPE, n_rows), cap=600, quick=quick)
    yield Row(f"Illness, a slope, {n_rows:,} rows", "", own, clmm(ILLNESS, SLOPE, n_rows))
    small = 200 if quick else 2_000
    sides = (("mixed.slope_scaling", n * small) for n in (1, 10))
    few, many = measure(*sides, cap=600, quick=quick)
    work = f"A slope, {10 * small:,} subjects against {small:,}"
    yield growth(work, many, few)._replace(target="")


def rows(quick):
    """Yield the lines of the table."""
    compared = []
    for name, (path, formula, n_rows) in list(CASES.items())[: 1 if quick else None]:
        (own,) = measure(("mixed.ours", str(path), formula, n_rows), cap=600, quick=quick)
        compared.append(Row(f"{name}, {n_rows:,} rows", "", own, clmm(path, formula, n_rows)))
        yield compared[-1]
    mean = geometric_mean(row.ratio for row in compared)
    yield Row("Geometric mean", "100x", given=f"{mean:,.0f}x")

    n_rows, first = 10_000 if quick else 73_421, compared[-1].peer._replace(value=None)
    (own,) = measure(("mixed.ours", str(LECTURES), RATINGS, n_rows), cap=600, quick=quick)
    yield Row(f"Lectures, {n_rows:,} rows, against clmm's time above", "8x, 1,000 MB", own, first)

    small = 5_000 if quick else 100_000
    few, many = measure(*(("mixed.scaling", n * small) for n in (1, 10)), cap=600, quick=quick)
    yield growth(f"One grouping, {10 * small:,} rows against {small:,}", many, few)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mixed", description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="fewer and smaller problems, with no targets"
    )
    parser.add_argument("--slope", action="store_true", help="only the random slope by quadrature")
    arguments = parser.parse_args()
    quick = arguments.quick
    if not shutil.which("Rscript"):
        parser.exit(1, "R is missing. On Debian: apt-get install r-cran-ordinal\n")
    if not LECTURES.exists():
        parser.exit(
            1, f"There is no data in {DATA}. Set ORDINALKIT_DATA: see docs/performance.md.\n"
        )
    lines = slope_rows(quick) if arguments.slope else chain(slope_rows(quick), rows(quick))
    print_rows(row._replace(target="") if quick else row for row in lines)


if __name__ == "__main__":
    main()
