"""Time a measurement as the response beside five grades, and validation beside R's rms.

It needs R with rms (Debian's r-cran-rms).
"""

import numpy as np
import pandas as pd

import ordinalkit as ok
from benchmarks.in_r import in_r, versions
from benchmarks.measure import measure
from benchmarks.surveys import LIVER
from benchmarks.table import Row, growth, print_rows

STAGES = "stage ~ age + albumin + hepato + copper + chol"
RESAMPLES = 2_000


def warm_up():
    response(1000, "distinct")[0]()
    ok.regress(STAGES, _complete_liver()).validate(resamples=10)


def _complete_liver():
    return pd.read_csv(LIVER).dropna()


def response(n_rows, kind):
    """The figure is the first coefficient, whose true value is 0.5."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 20))).add_prefix("x")
    latent = frame @ np.linspace(0.5, -0.5, 20) + rng.logistic(size=n_rows)
    frame["y"] = latent if kind == "distinct" else np.digitize(latent, [-2, -0.5, 0.5, 2])
    return (
        lambda: ok.regress("y ~ .", frame, progress=False).summary(),
        lambda summary: summary.coefficients["estimate"].iloc[0],
    )


def validation():
    """The figure is the corrected concordance."""
    frame = _complete_liver()
    return (
        lambda: ok.regress(STAGES, frame).validate(resamples=RESAMPLES),
        lambda table: table.corrected["concordance"],
    )


def rms():
    work = f"""fit <- lrm({STAGES}, data = rows, x = TRUE, y = TRUE)
    (1 + validate(fit, B = {RESAMPLES})["Dxy", "index.corrected"]) / 2"""
    return in_r(_complete_liver(), "rms", "set.seed(1)", work)


def rows():
    """Yield the lines of the table."""
    sizes = (1_000_000, "distinct"), (1_000_000, "grades"), (100_000, "distinct")
    requests = (("clinical.response", *size) for size in sizes)
    many, graded, few = measure(*requests, cap=600, quick=True)
    slower = f"{many.seconds / graded.seconds:.1f}x time"
    yield Row("A million distinct responses, against five grades", "4x", many, graded, slower)
    yield growth("The same, against 100,000 rows", many, few)
    (ours,) = measure(("clinical.validation",), cap=600, quick=True)
    yield Row(f"{RESAMPLES:,} resamples of the liver table, beside rms", "5x", ours, rms())


if __name__ == "__main__":
    print(versions("rms"))
    print_rows(rows())
