"""Every stored file opens in a process that has imported nothing else, and is saved again whole."""

import json
import zipfile

import pandas as pd
import pytest

import ordinalkit as ok
from ordinalkit.persistence.fingerprint import fingerprint
from ordinalkit.persistence.model_files import read_model_file
from tests.new_process import failures, needs_fork
from tests.persistence.stored_models import STORED

pytestmark = [pytest.mark.slow, needs_fork, pytest.mark.filterwarnings("ignore::UserWarning")]

LOAD_AND_SAVE = """
import ordinalkit as ok
ok.save(ok.load({file!r}), {name!r} + ".skops")
"""
PREDICT = """
import sys
from ordinalkit.cli import main
sys.argv = ["ordinalkit", "predict", {file!r}, {rows!r}, "--out", {name!r} + ".csv"]
try:
    main()
except SystemExit as end:
    assert not end.code
"""


def rows_for(file):
    own = file.with_name("rows.csv")
    return own if own.exists() else file.parent.with_name("training.csv")


def has_intervals(file):
    header = json.loads(zipfile.ZipFile(file).read("ordinalkit.json"))
    return bool(header.get("bundle", header.get("table")).get("intervals"))


@pytest.mark.parametrize("folder", sorted(STORED.glob("version-*")), ids=lambda path: path.name)
def test_every_file_opens_and_loses_nothing_when_saved_again(folder, tmp_path):
    files = {f"{file.parent.name}-{file.stem}": file for file in folder.rglob("*.skops")}
    assert files
    programs = {}
    for name, file in files.items():
        values = {"name": name, "file": str(file), "rows": str(rows_for(file))}
        programs[f"load-{name}"] = LOAD_AND_SAVE.format(**values)
        programs[f"predict-{name}"] = PREDICT.format(**values)
    assert failures(programs, tmp_path) == {}

    for name, file in files.items():
        again = tmp_path / f"{name}.skops"
        (model, bundle), (model_again, bundle_again) = map(read_model_file, (file, again))
        assert fingerprint(model_again) == fingerprint(model), name
        assert bundle_again.to_plain() == bundle.to_plain(), name
        coverage = 0.9 if has_intervals(file) else None
        expected = ok.predict_table(file, rows_for(file), coverage=coverage)
        found = ok.predict_table(ok.load(again), rows_for(file), coverage=coverage)
        pd.testing.assert_frame_equal(found.table, expected.table, obj=name)
        assert found.scores == expected.scores, name
        assert len(pd.read_csv(tmp_path / f"{name}.csv")) == len(expected.table)
