"""Writing CSV."""

import io

import numpy as np
import pandas as pd

from ordinalkit.data.write import write_csv


def test_cells_are_spelt_as_pandas_spells_them():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=3000) * 10.0 ** rng.integers(-12, 20, 3000)
    numbers[:1000] = numbers[:1000].round()
    numbers[:7] = np.nan, np.inf, -np.inf, -0.0, 1e-4, 1e9, 1e16
    frame = pd.DataFrame(
        {
            "float": numbers,
            "single": numbers.astype(np.float32),
            "whole": pd.array([1, None, -3] * 1000, "Int64"),
            "truth": numbers > 0,
            'a "b", c': ['x,"y"', None, "two\nlines"] * 1000,
            "mixed": [-1e-7, "é", None] * 1000,
            "category": pd.Categorical(["low", None, "high"] * 1000),
        }
    )
    for part in frame, frame[["category"]], frame[:0]:
        write_csv(part, text := io.StringIO())
        assert text.getvalue() == part.to_csv(index=False, lineterminator="\n")
