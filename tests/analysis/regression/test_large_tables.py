"""A large table is worked through in blocks, and small tables have only one. Their size is moot."""

import sys

import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from benchmarks.honesty_inference import DESIGN, survey

REPLICATES = {"sampling_weights": "w", "replicate_weights": "rep*", "replicate_type": "bootstrap"}
CASES = {
    "plain": ("y ~ x + t", {}),
    "robust": ("y ~ x + t", {"robust": True, "scale": "t"}),
    "clusters": ("y ~ x + t", {"cluster": "unit"}),
    "clusters, unequal slopes": ("y ~ x + t", {"cluster": "unit", "nonproportional": "t"}),
    "design": ("y ~ x + t", DESIGN),
    "replicates": ("y ~ x + t", REPLICATES),
    "replicates, adjacent": ("y ~ x + t", REPLICATES | {"family": "adjacent"}),
    "random effects": ("y ~ x + t + (1 | unit)", {}),
    "measurement": ("z ~ x + t", {}),
    "measurement, clusters": ("z ~ x + t", {"cluster": "unit"}),
    "measurement, replicates": ("z ~ x + t", REPLICATES),
}


def answers(formula, options):
    rng = np.random.default_rng(0)
    rows = survey(rng, 14)
    rows["z"] = rows.x + rng.logistic(size=len(rows))
    draws = pd.DataFrame(rng.exponential(size=(len(rows), 8))).add_prefix("rep")
    fit = ok.regress(formula, rows.join(draws.mul(rows.w, axis=0)), **options)
    tables = [fit.coefficients, fit.means({"t": [0, 1]}), fit.win_probability("t")]
    tables.append(fit.average_effects("x", of="mean"))
    return np.concatenate([table[["estimate", "std_error", "lower"]] for table in tables])


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_small_blocks_change_no_answer(case, monkeypatch):
    whole = answers(*CASES[case])
    small = {
        "_BLOCK_VALUES": 700,
        "_BLOCK_ROWS": 70,
        "_LEAST_BLOCK_ROWS": 70,
        "_COMPILED_VALUES": 1,
    }
    for name, module in list(sys.modules.items()):
        for constant in small.keys() & vars(module).keys() if name.startswith("ordinalkit") else ():
            monkeypatch.setattr(module, constant, small[constant])
    np.testing.assert_allclose(answers(*CASES[case]), whole, rtol=1e-5)
