import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import ordinalkit as ok
from ordinalkit.prediction.models.meta.nominal import MedianBaseline
from tests.problems import graded

LEVELS = ["low", "medium", "high", "extreme"]
X, RANKS = graded()
FRAME = pd.DataFrame(X).add_prefix("x")
LABELS = np.array(LEVELS)[RANKS].tolist()
ENUM = pl.Series("y", LABELS, dtype=pl.Enum(LEVELS))
DICTIONARY = pa.DictionaryArray.from_arrays(RANKS, LEVELS, ordered=True)


@pytest.mark.parametrize(
    ("features", "y"),
    [
        (pl.from_pandas(FRAME), ENUM),
        (pl.from_pandas(FRAME).lazy(), ENUM),
        (pa.table(FRAME), pa.chunked_array([DICTIONARY])),
        (pa.record_batch(FRAME), DICTIONARY),
    ],
)
def test_polars_and_arrow_give_the_fit_that_pandas_does(features, y):
    expected = ok.POM(order=LEVELS).fit(FRAME, LABELS)
    model = ok.POM().fit(features, y)
    assert model.order_.tolist() == LEVELS
    assert model.feature_names_in_.tolist() == list(FRAME)
    np.testing.assert_array_equal(model.predict_proba(features), expected.predict_proba(FRAME))
    assert ok.metrics.mae(y, ["low"] * len(LABELS)) == RANKS.mean()


def test_two_levels_of_an_enum_keep_their_order_and_a_plain_categorical_has_none():
    two = pl.Series(["low", "high"] * (len(X) // 2), dtype=pl.Enum(["low", "high"]))
    assert ok.POM().fit(X[: len(two)], two).order_.tolist() == ["low", "high"]
    with pytest.raises(ValueError, match="order is unknown"):
        ok.POM().fit(X, ENUM.cast(pl.Categorical))


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (FRAME.assign(site="a"), "text, categories or dates in column 'site'"),
        (FRAME.assign(site=pd.Categorical(LABELS)), "in column 'site'"),
        (FRAME.assign(day=pd.Timestamp("2020-01-01")), "dates in column 'day'"),
        (pl.from_pandas(FRAME.assign(site="a", age=np.nan)), r"'site', and blanks \(NaN\).*'age'"),
        (FRAME.assign(age=pd.NA), r"blanks \(NaN\) in column 'age'"),
        (np.where([1] + [0] * (X.shape[1] - 1), np.nan, X), "in column 0"),
        (sparse.csr_array(np.where(X > 1, np.nan, X)), "in columns 0, 1"),
        ([["a", 1]] * len(X), "dates in column 0"),
    ],
)
def test_text_and_blanks_are_named_with_the_remedy(features, cause):
    with pytest.raises(ValueError, match=rf"(?s){cause}.*ordinalkit.PrepareColumns\(\), POM"):
        ok.POM().fit(features, RANKS)


def test_blanks_pass_where_the_tags_allow_them():
    class TakesBlanks(MedianBaseline):
        def __sklearn_tags__(self):
            tags = super().__sklearn_tags__()
            tags.input_tags.allow_nan = True
            return tags

    gaps = np.where(X > 1, np.nan, X)
    assert len(TakesBlanks().fit(gaps, RANKS).predict(gaps)) == len(X)
    with pytest.raises(ValueError, match="infinity"):
        TakesBlanks().fit(np.where(X > 1, np.inf, gaps), RANKS)
