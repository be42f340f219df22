import io

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

import ordinalkit as ok
from tests.cli.commands import succeed
from tests.data.surveys import write
from tests.problems import graded


def test_neighbours_are_rows_of_the_file_whatever_was_skipped(tmp_path):
    X, y = graded(30, 2)
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y.astype(float)})
    table.loc[3, "y"] = np.nan
    path = write(tmp_path, "A title\n\n" + table.to_csv(index=False))
    found = pd.read_csv(io.StringIO(succeed("project", path).stdout), index_col="row")
    assert found.index.tolist() == list(range(4, 34))
    assert found.loc[7, "pcd":].isna().all()

    found = found.drop(index=7)
    points = pd.DataFrame(scale(found[["a", "b"]]), index=found.index)
    np.testing.assert_allclose(found.pcd, ok.pcd_projection(points, found.y).z)
    for side, step in (("lower", -1), ("upper", 1)):
        rows = found[(found.y + step).between(0, 2)]
        assert found[f"{side}_neighbor"].count() == found[f"{side}_distance"].count() == len(rows)
        neighbors = rows[f"{side}_neighbor"]
        np.testing.assert_array_equal(found.y[neighbors], rows.y + step)
        gaps = points.loc[neighbors].to_numpy() - points.loc[rows.index].to_numpy()
        np.testing.assert_allclose(rows[f"{side}_distance"], np.linalg.norm(gaps, axis=1))
