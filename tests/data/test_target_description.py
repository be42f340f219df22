import numpy as np
import pandas as pd
import pytest

from ordinalkit.data.problem import open_table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.target_description import UNKNOWN_LABEL, TargetDescription


def table(**columns):
    return open_table(pd.DataFrame(columns))


def test_an_unknown_label_is_marked_or_refused():
    rows, levels = table(y=["high", None, "low", "odd"]), ["low", "high"]
    ranks, _ = TargetDescription().read_ranks(rows, "y", levels, strict=False)
    assert ranks.tolist() == [1, -1, 0, UNKNOWN_LABEL]
    with pytest.raises(ValueError, match="not in the order"):
        TargetDescription().read_ranks(rows, "y", levels, strict=True)


def test_whole_numbers_extend_the_levels():
    ranks, levels = TargetDescription().read_ranks(
        table(y=[4, 1, 1.5]), "y", [1, 2], extend=True, strict=False
    )
    assert (ranks.tolist(), levels) == ([2, 0, UNKNOWN_LABEL], [1, 2, 4])


def test_a_stored_description_applies_its_cuts_codes_and_weights():
    schema = ColumnSchema("y", "ordered category", no_answer=["7"])
    stored = TargetDescription("y", schema, cuts=[2.0], weight="w").to_plain()
    target, rows = TargetDescription.from_plain(stored), table(y=[1.5, 7, 3], w=[1, 2, 3])
    assert target.read_ranks(rows, "y", ["low", "high"], strict=False)[0].tolist() == [0, -1, 1]
    assert target.read_weights(rows, np.ones(3, dtype=bool)).tolist() == [1, 2, 3]
    assert target.read_weights(table(y=[1]), np.ones(1, dtype=bool)) is None
