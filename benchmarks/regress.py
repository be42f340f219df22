"""Time `regress` with a cluster, beside `POM` and statsmodels: ``python -m benchmarks.regress``."""

import argparse

import numpy as np
import pandas as pd

import ordinalkit as ok
from benchmarks.measure import measure

COLUMNS = 50


def warm_up():
    work, judge = regress(500)
    judge(work())


def _table(n_rows):
    """Return a matrix, five levels that depend on it, and clusters of 20 rows."""
    random = np.random.default_rng(0)
    X, cluster = random.normal(size=(n_rows, COLUMNS)), random.integers(0, n_rows // 20, n_rows)
    latent = X @ np.linspace(0.3, -0.3, COLUMNS) + 0.5 * random.normal(size=n_rows // 20)[cluster]
    return X, np.digitize(latent + random.logistic(size=n_rows), [-2, -0.6, 0.6, 2]), cluster


def regress(n_rows):
    X, y, cluster = _table(n_rows)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, cluster=cluster)

    def work():
        return ok.regress("y ~ .", frame, cluster="cluster").summary()

    return work, lambda summary: summary.log_likelihood


def pom(n_rows):
    X, y, _ = _table(n_rows)
    return lambda: ok.POM().fit(X, y), lambda model: model.log_likelihood_


def statsmodels(n_rows, _peer):
    """By L-BFGS rather than its default simplex, and with plain standard errors: no cluster."""
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    X, y, _ = _table(n_rows)

    def work():
        return OrderedModel(y, X, distr="logit").fit(method="lbfgs", disp=False)

    return work, lambda result: result.llf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the rows, and one turn")
    parser.add_argument("--cap", type=float, default=240, help="seconds that statsmodels may take")
    options = parser.parse_args()
    rows = 20_000 if options.quick else 200_000
    settings = {"cap": options.cap, "quick": options.quick}
    ours, plain, peer = measure(
        ("regress.regress", rows),
        ("regress.pom", rows),
        ("regress.statsmodels", rows, "peer"),
        **settings,
    )
    small, large = measure(
        ("regress.regress", rows // 2), ("regress.regress", rows * 5), **settings
    )

    over = "over " * peer.capped
    found = "stopped" if peer.capped else f"{peer.value:,.3f}"
    growth = f"{rows * 5:,} rows against {rows // 2:,}"
    lines = [
        [
            f"{rows:,} rows, {COLUMNS} columns, clusters",
            "Ours",
            "Other",
            "Ratio",
            "Target",
            "Log-likelihoods",
        ],
        ["---"] * 6,
        [
            "Time against `POM().fit`",
            f"{ours.seconds:.2f} s",
            f"{plain.seconds:.2f} s",
            f"{ours.seconds / plain.seconds:.2f}",
            "at most 2",
            f"{ours.value:,.3f} and {plain.value:,.3f}",
        ],
        [
            "Speed against statsmodels' `OrderedModel`",
            f"{ours.seconds:.2f} s",
            f"{over}{peer.seconds:.1f} s",
            f"{over}{peer.seconds / ours.seconds:.0f}",
            "at least 20",
            f"{ours.value:,.3f} and {found}",
        ],
        [
            f"Time, {growth}",
            f"{large.seconds:.2f} s",
            f"{small.seconds:.2f} s",
            f"{large.seconds / small.seconds:.1f}",
            "at most 12",
            "",
        ],
        [
            f"Memory, {growth}",
            f"{large.megabytes:,.0f} MB",
            f"{small.megabytes:,.0f} MB",
            f"{large.megabytes / small.megabytes:.1f}",
            "at most 12",
            "",
        ],
    ]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))


if __name__ == "__main__":
    main()
