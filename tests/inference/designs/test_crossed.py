import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from tests.reference import results, shared


def crossed_rows():
    random = np.random.default_rng(0)
    a, b, c = (random.integers(0, size, 1500) for size in (40, 25, 30))

    def draw():
        return sum(random.normal(size=40)[codes] for codes in (a, b, c))

    x = draw() + random.normal(size=1500)
    y = np.digitize(0.3 * x + draw() + random.logistic(size=1500), [-1, 1])
    return pd.DataFrame({"a": a, "b": b, "c": c, "pair": 100 * a + b, "x": x, "y": y})


ROWS = crossed_rows()


def errors(cluster, rows=ROWS, formula="y ~ x", **settings):
    return ok.regress(formula, rows, cluster=cluster, **settings).coefficients["std_error"].values


def test_the_reference_is_matched():
    case = results("visits")["crossed_clusters"]
    rows = pd.read_csv(shared(f"data/tables/{case['table']}"))
    rows = rows.melt(["essay", "rater"], var_name="criterion", value_name="y")
    expected, given = list(case["std_error"].values()), (["essay", "rater"], rows, "y ~ criterion")
    assert_allclose(errors(*given, small_sample=False), expected, rtol=1e-3)
    assert_allclose(errors(*given), expected, rtol=0.02)


@pytest.mark.parametrize("small_sample", [True, False])
def test_the_variance_is_that_of_each_less_that_of_the_pairs(small_sample):
    a, b, pair, both, swapped = (
        errors(cluster, small_sample=small_sample)
        for cluster in ("a", "b", "pair", ["a", "b"], ["b", "a"])
    )
    assert_allclose([both**2, swapped**2], [a**2 + b**2 - pair**2] * 2)


def test_the_degrees_of_freedom_are_the_lesser():
    fit = ok.regress("y ~ x", ROWS, cluster=["a", "b"], small_sample=False)
    assert fit.term_tests()["denominator_df"].item() == 24
    assert "two-way" in str(fit.summary())
    with pytest.raises(ValueError, match="different weights, designs"):
        fit.compare(ok.regress("y ~ x + I(x**2)", ROWS, cluster="a", small_sample=False))


def test_a_third_column_counts_unless_it_is_nested():
    assert_allclose(errors(["a", "b", "pair"]), errors(["a", "b"]))
    assert errors(["a", "b", "c"]) > errors(["a", "b"])


@pytest.mark.parametrize("cluster", [["a", "pair"], ["pair", "a"]])
def test_nested_clusters_stay_stages(cluster):
    assert_allclose(errors(cluster), errors("a", small_sample=False))


def test_a_survey_design_keeps_its_stages():
    design = {"rows": ROWS.assign(w=1 + ROWS["c"] / 7), "sampling_weights": "w"}
    assert_allclose(errors(["a", "b"], **design), errors("a", **design))


def test_counts_are_repeated_rows():
    rows = ROWS.assign(count=1 + ROWS["c"] % 3)
    repeated = rows.loc[rows.index.repeat(rows["count"])]
    assert_allclose(errors(["a", "b"], rows, weights="count"), errors(["a", "b"], repeated))


def test_an_average_effect_is_clustered_both_ways():
    a, b, pair, both = (
        ok.regress("y ~ x", ROWS, cluster=cluster).average_effects("x")["std_error"] ** 2
        for cluster in ("a", "b", "pair", ["a", "b"])
    )
    assert_allclose(both, a + b - pair)
