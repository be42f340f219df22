"""What `keep_rows` lets a model hold."""

import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=60), "site": ["a", "b"] * 29 + ["rare"] * 2})
    return X, np.digitize(X.x + rng.normal(size=60), [-1, 1])


@pytest.mark.parametrize("keep_rows", [False, True])
def test_a_category_of_two_rows_is_stored_only_on_request(table, keep_rows):
    prepare = ok.PrepareColumns(selective=True, keep_rows=keep_rows).fit(*table)
    auto = ok.AutoOrdinal(members=["pom"], keep_rows=keep_rows).fit(*table)
    assert ("rare" in prepare.schema_["site"].levels) == keep_rows
    assert ("rare" in auto.schema_["site"].levels) == keep_rows


@pytest.mark.parametrize("keep_rows", [False, True])
def test_kernel_members_hold_rows_only_on_request(table, keep_rows):
    X, y = table[0][["x"]], table[1]
    auto = ok.AutoOrdinal(members=["gaussian-process"], keep_rows=keep_rows).fit(X, y)
    expansion = auto._pool.members["gaussian-process"].models[-1]
    rows = expansion.scaling.transform(auto._prepare.transform(X)) * expansion.relevance
    are_rows = np.isclose(expansion.points, rows.T, rtol=0, atol=1e-12).any(axis=1)
    assert are_rows.all() == expansion.points_are_rows == keep_rows
