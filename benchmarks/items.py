"""Time `items` beside the Python package mirt and R's psych, and both commands as their rows grow.

    python -m benchmarks.items [--quick]

It needs ``pip install mirt``, and R with psych (Debian's r-cran-psych).
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import ordinalkit as ok
from benchmarks.in_r import in_r, versions
from benchmarks.measure import measure
from benchmarks.pooling import DATA
from ordinalkit.solvers.factors.polychoric import Polychoric
from ordinalkit.solvers.item_response.answers import Answers
from tests.questionnaires import crowd, questionnaire

SLOPES = np.linspace(0.8, 2.5, 30)


def warm_up():
    graded("ours", 300)[0]()


def _personality():
    return pd.read_csv(DATA / "tables" / "personality-items.csv").iloc[:, :25]


def _log_likelihood(ranks, slopes, difficulties):
    """Judge either side's estimates on one dense grid."""
    nodes = np.linspace(-7, 7, 281)
    total = np.tile(special.log_softmax(-(nodes**2) / 2), (len(ranks), 1))
    for own, slope, cuts in zip(ranks.T, slopes, difficulties, strict=True):
        below = special.expit(slope * (cuts[:, None] - nodes))
        total += np.log(np.diff(below, axis=0, prepend=0, append=1).clip(1e-300))[own]
    return special.logsumexp(total, axis=1).sum()


def graded(side, n_rows):
    """Fit with standard errors. Our side also reads the table and finds the reversed items."""
    table = questionnaire(n_rows, slopes=SLOPES).astype(int)
    ranks = table.to_numpy() - 1
    if side == "peer":
        import mirt

        def judge(fit):
            found = fit.model.parameters
            return _log_likelihood(ranks, found["discrimination"], found["thresholds"])

        return partial(mirt.fit_mirt, ranks, model="GRM", n_categories=5), judge

    def judge_ours(parameters):
        found = parameters["estimate"].to_numpy().reshape(len(SLOPES), -1)
        return _log_likelihood(ranks, found[:, 0], found[:, 1:])

    return lambda: ok.item_analysis(table, factors=1).parameters, judge_ours


def polychoric():
    table = _personality()

    def work():
        answers = Answers(table.fillna(0).to_numpy(int) - 1, np.full(25, 6))
        return Polychoric(answers, np.ones(len(table))).matrix

    return work, lambda matrix: matrix[0, 1]


def raters(n_cases):
    table = crowd(np.random.default_rng(0), n_cases, 1_000)[0]

    def work():
        found = ok.agreement(table, case="case", rater="rater", rating="rating")
        return found.coefficients, found.raters, found.consensus

    return work, lambda found: found[0].loc["krippendorff", "estimate"]


def _print_pair(work, ours, peer, figure):
    print(
        f"{work}: {ours.seconds:.3g} s against {peer.seconds:.3g} s, "
        f"{peer.seconds / ours.seconds:.1f}x; {figure} {ours.value:.3f} against {peer.value:.3f}",
        flush=True,
    )


def _print_growth(work, few, many):
    print(
        f"{work}: {many.seconds:.3g} s and {many.megabytes:.0f} MB, which is "
        f"{many.seconds / few.seconds:.1f}x the time and "
        f"{many.megabytes / max(few.megabytes, 1):.1f}x the memory of a tenth of them",
        flush=True,
    )


def main(quick):
    n_rows, n_cases = (2_000, 2_000) if quick else (20_000, 10_000)
    timed = partial(measure, cap=300, quick=quick)
    ours, peer = timed(("items.graded", "ours", n_rows), ("items.graded", "peer", n_rows))
    _print_pair(f"{n_rows:,} people x 30 items, beside mirt", ours, peer, "log-likelihood")
    (many,) = measure(("items.graded", "ours", 10 * n_rows), cap=300, quick=True)
    _print_growth(f"{10 * n_rows:,} people", ours, many)
    work = "polychoric(rows, correct = 0, progress = FALSE)$rho[1, 2]"
    psych = in_r(_personality(), "psych", "options(mc.cores = 1)", work)
    (ours,) = timed(("items.polychoric",))
    _print_pair(f"Polychorics of 25 items, beside {versions('psych')}", ours, psych, "the first")
    sizes = ("items.raters", n_cases), ("items.raters", 10 * n_cases)
    few, many = measure(*sizes, cap=300, quick=True)
    _print_growth(f"{10 * n_cases:,} cases with three of 1,000 raters each", few, many)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller problems, timed once")
    main(parser.parse_args().quick)
