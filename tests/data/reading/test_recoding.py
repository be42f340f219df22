import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from ordinalkit.cli import options

AGES = np.tile(np.arange(70, 90), 3)
ROWS = pd.DataFrame({"age": AGES, "y": (AGES // 4 + np.arange(60) % 7) // 4 - 3})
WORDED = ROWS.assign(age=ROWS.age.astype(str).replace("89", "89 or older"))
RECODE = {"age": {"89 OR OLDER": 89}}


def test_a_top_code_becomes_a_number_in_a_file_and_in_a_frame(tmp_path):
    WORDED.to_csv(tmp_path / "a.csv", index=False)
    labels = {"age": {99: "89 or older"}}
    pyreadstat.write_sav(ROWS.replace(89, 99), tmp_path / "a.sav", variable_value_labels=labels)
    for data in tmp_path / "a.csv", tmp_path / "a.sav", WORDED, WORDED.astype({"age": "category"}):
        assert ok.read_table(data, recode=RECODE).age.tolist() == AGES.tolist()


def test_labels_merge_and_become_numbers(tmp_path):
    labels = {"q": {1: "Never", 2: "Sometimes", 3: "Often"}}
    rows = pd.DataFrame({"q": [1.0, 2, 3]})
    pyreadstat.write_sav(rows, path := tmp_path / "a.sav", variable_value_labels=labels)

    def read(pairs):
        return ok.read_table(path, recode={"q": pairs}).q.tolist()

    assert read({"Often": "Ever", 2: "Ever"}) == ["Never", "Ever", "Ever"]
    assert read({3: 2}) == ["Never", "Sometimes", "Sometimes"]
    assert read({"Never": 0, "Sometimes": 1, "Often": 2}) == [0, 1, 2]


def test_a_saved_model_recodes_new_rows_once_and_writes_them_as_they_were(tmp_path):
    WORDED.to_csv(path := tmp_path / "a.csv", index=False)
    recode = {"age": {"89 or older": 89, 70: 71, 71: 70}}
    fit = ok.regress("y ~ age", path, recode=recode)
    expected = ok.regress("y ~ age", ROWS.replace({"age": {70: 71, 71: 70}})).predict_proba()
    ok.save(fit, tmp_path / "model.skops")
    for again in None, recode:
        rows = ok.predict_table(tmp_path / "model.skops", path, recode=again).table
        assert_allclose(rows.filter(like="probability"), expected, atol=1e-4)
        assert rows.age.tolist() == WORDED.age.tolist()


def test_mistakes_are_named():
    with pytest.warns(UserWarning, match="No cell of 'age' is '90 or older'"):
        ok.read_table(ROWS, recode={"age": {"90 or older": 90}})
    with pytest.raises(ValueError, match="go in `missing`"):
        ok.read_table(ROWS, recode={"age": {89: None}})
    with pytest.raises(ValueError, match="OLD:NEW"):
        options.recodes(["age=89"])


def test_the_flag_takes_pairs_for_a_column_or_for_all():
    found = options.recodes(["age=>=89:89, under 18:17", "none:0"])
    assert found == {"age": {">=89": "89", "under 18": "17"}, None: {"none": "0"}}
