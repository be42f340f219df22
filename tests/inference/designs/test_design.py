"""The design's variance, against the formulas written out in loops."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ordinalkit.data.reading.table import Table
from ordinalkit.inference.designs.roles import DesignOptions, read_roles
from ordinalkit.inference.designs.selection import select_rows


def select(frame, wanted=None, **arguments):
    roles = read_roles(Table(frame), DesignOptions(**arguments), is_file=False)
    return select_rows(roles, np.ones(len(frame), bool) if wanted is None else np.asarray(wanted))


def two_stages(seed, n=120):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "stratum": random.integers(3, size=n),
            "district": random.integers(4, size=n),
            "school": random.integers(5, size=n),
            "w": random.uniform(1, 5, n),
        }
    )
    frame.loc[:5, ["stratum", "district"]] = 3, 0  # a stratum of one cluster
    frame["n_districts"] = 4 + 3 * frame.stratum
    frame["n_schools"] = 5 + frame.district
    frame["n_pupils"] = 30
    return frame, random


def by_loops(frame, z, clusters, populations):
    units = [part for _, part in frame.groupby(clusters[0])]
    totals, n = np.array([z[part.index].sum(axis=0) for part in units]), len(units)
    fraction = n / frame[populations[0]].iloc[0] if populations else 0
    centred = totals - totals.mean(axis=0) if n > 1 else totals
    variance = (1 - fraction) * (n / (n - 1) if n > 1 else 1) * centred.T @ centred
    for part in units if len(clusters) > 1 and populations else ():
        variance += fraction * by_loops(part, z, clusters[1:], populations[1:])
    return variance


@pytest.mark.parametrize("n_populations", range(4))
@pytest.mark.parametrize("seed", range(3))
def test_stages_and_subgroups_follow_the_formula(seed, n_populations):
    frame, random = two_stages(seed)
    populations = ["n_districts", "n_schools", "n_pupils"][:n_populations]
    wanted = random.random(len(frame)) < (1, 0.6, 0.2)[seed]
    z = random.normal(size=(len(frame), 3)) * wanted[:, None]
    clusters = ["district", "school"] + ["row"] * (n_populations == 3)
    expected = sum(
        by_loops(part, z, clusters, populations)
        for _, part in frame.assign(row=frame.index).groupby("stratum")
    )
    design = select(
        frame, wanted, strata="stratum", cluster=clusters[:2], population_size=populations
    ).design
    z = z[wanted]
    np.testing.assert_allclose(design.variance(z), expected)
    np.testing.assert_allclose(design.variance(sparse.csr_array(z)), expected)
    blocks = [(rows, z[rows]) for rows in (slice(0, 7), slice(7, None))]
    np.testing.assert_allclose(design.std_errors(blocks) ** 2, expected.diagonal())
    held = frame[wanted]
    assert design.df == held.groupby(["stratum", "district"]).ngroups - held.stratum.nunique()
    assert "The stratum '3' of 'stratum' has only one cluster" in design.notes[0]


def test_a_certain_cluster_adds_nothing():
    frame = pd.DataFrame({"h": [1, 1, 2], "psu": [1, 2, 3], "N": [4, 4, 1]})
    design = select(frame, strata="h", cluster="psu", population_size="N").design
    assert design.variance(np.array([[1.0], [3], [-4]])) == pytest.approx(0.5 * 2 * 2)
    assert not any("only one" in note for note in design.notes)


def test_counts_are_repeated_rows():
    frame, random = two_stages(0, 30)
    frame["n"], u = random.integers(1, 4, 30), random.normal(size=(30, 2))
    long = frame.index.repeat(frame.n)
    short = select(frame, weights="n", sampling_weights="w", strata="stratum")
    repeated = select(frame.loc[long], sampling_weights="w", strata="stratum")
    assert short.design.df == repeated.design.df
    np.testing.assert_allclose(
        short.design.variance(u * short.weights[:, None]),
        repeated.design.variance(u[long] * repeated.weights[:, None]),
    )


def test_population_sizes_or_their_fractions_give_the_weights():
    frame = pd.DataFrame({"h": [1, 1, 2, 2], "N": [4, 4, 12, 12]}).eval("f = 2 / N")
    for name in "Nf":
        weights = select(frame, strata="h", population_size=name).weights
        np.testing.assert_allclose(weights, [0.5, 0.5, 1.5, 1.5])


def replicated(kind):
    """Return four strata of two clusters, with replicates that are exact for a total."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"h": np.arange(40) % 4, "psu": np.arange(40) // 4 % 2})
    frame["w"] = random.uniform(1, 5, 40)
    signs = np.kron(np.kron(*[[[1, 1], [1, -1]]] * 2), [[1, 1], [1, -1]])[:, 1:5]
    swings = signs[:, frame.h] * (2 * frame.psu.to_numpy() - 1)
    size = {"brr": 1, "fay": 0.7, "sdr": 0.5, "bootstrap": (7 / 8) ** 0.5, "jk1": 7**-0.5}
    ratios = 1 + size.get(kind, 0) * swings
    if kind == "jkn":
        ratios = [1 + (frame.h == h) * s * (2 * frame.psu - 1) for h in range(4) for s in (1, -1)]
    return frame.assign(**{f"rep{r}": frame.w * each for r, each in enumerate(ratios)})


@pytest.mark.parametrize("as_multipliers", [False, True])
@pytest.mark.parametrize("kind", ["jk1", "jkn", "brr", "fay", "sdr", "bootstrap"])
def test_replicates_agree_with_the_design_that_they_stand_for(kind, as_multipliers):
    frame, z = replicated(kind), np.random.default_rng(1).normal(size=(40, 2))
    if as_multipliers:
        frame.iloc[:, 3:] /= frame[["w"]].to_numpy()
    scale = {"fay": 0.3, "jkn": [0.5] * 8}.get(kind)
    given = {"replicate_weights": "REP*", "replicate_type": kind, "replicate_scale": scale}
    design = select(frame, sampling_weights="w", **given).design
    staged = select(frame, strata="h", cluster="psu").design
    np.testing.assert_allclose(design.variance(z), staged.variance(z))
    assert design.df == staged.df == 4
    assert bool(design.notes) == as_multipliers


REPLICATES = {"sampling_weights": "w", "replicate_weights": "rep*", "replicate_type": "brr"}


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ({"N": 1.5}, {"strata": "h", "cluster": "psu", "population_size": "N"}, "smaller than its"),
        ({"N": np.arange(50, 90)}, {"population_size": "N"}, "runs from 50 to 89"),
        ({"N": np.nan}, {"population_size": "N"}, "is blank"),
        ({"N": 90}, {"population_size": ["N", "N"]}, "only 1 stages"),
        ({"w": [np.nan] + [1] * 39}, {"sampling_weights": "w"}, "blank in 1 of the rows"),
        ({"w": [-1] + [1] * 39}, {"sampling_weights": "w"}, "not negative; one is -1"),
        ({}, {"strata": "h", "cluster": "h"}, "Each stratum of 'h' has only one cluster"),
        ({}, REPLICATES | {"replicate_weights": "wt*"}, r"No column .* matches 'wt\*'"),
        ({}, REPLICATES | {"replicate_weights": "rep1"}, "two columns or more"),
        ({}, REPLICATES | {"replicate_type": None}, "must say how"),
        ({}, REPLICATES | {"replicate_type": "fay"}, "needs its ρ"),
        ({}, REPLICATES | {"replicate_type": "jkn", "replicate_scale": [1, 1]}, "got 2 values"),
        ({}, REPLICATES | {"replicate_scale": 0.5}, "a factor of its own"),
        ({}, REPLICATES | {"cluster": "psu"}, "already stand for"),
        ({}, REPLICATES | {"sampling_weights": None}, "full sample's weights"),
        ({"repeat": [1] + [0] * 39}, REPLICATES, "'repeat' adds up to 1,"),
        ({"rep2": [np.nan] + [3] * 39}, REPLICATES, "'rep2' are blank"),
        ({"rep2": [-1] + [3] * 39}, REPLICATES, "'rep2' must be finite, and not negative"),
        ({}, {"replicate_type": "brr"}, "needs `replicate_weights`"),
    ],
)
def test_a_wrong_design_is_refused_with_its_cause(change, arguments, message):
    with pytest.raises(ValueError, match=message):
        select(replicated("brr").assign(**change), **arguments)


def test_weights_may_be_blank_outside_the_subgroup():
    frame = pd.DataFrame({"w": [np.nan, 1, 2, 0]})
    found = select(frame, frame.w.notna(), sampling_weights="w")
    assert (found.kept.tolist(), found.n_weightless) == ([1, 2], 1)
