import pickle
import sys

import pytest

from ordinalkit.experiments import run
from ordinalkit.experiments.config.files import read_plan
from tests.experiments.helpers import write_partitions

MODEL = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from parts import answers

class Stubborn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), answers.favourite())
"""


def study(folder, favourite):
    write_partitions(folder / "data")
    (folder / "parts").mkdir()
    (folder / "parts/answers.py").write_text(f"def favourite(): return {favourite}")
    (folder / "mine.py").write_text(MODEL)
    (folder / "x.toml").write_text('datasets = "data/tiny"\nmodels = "mine.Stubborn"')
    return folder / "x.toml"


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_each_file_gets_the_modules_beside_it(tmp_path, jobs):
    path = list(sys.path)
    for favourite in (1, 3):
        results = run(study(tmp_path / str(favourite), favourite), jobs=jobs)
        assert {label for each in results.runs for label in each.y_pred} == {favourite}
    assert sys.path == path
    assert not {"mine", "parts", "parts.answers"} & set(sys.modules)


def test_a_task_carries_the_class_to_a_machine_that_lacks_the_module(tmp_path):
    cloudpickle = pytest.importorskip("cloudpickle")
    packed = cloudpickle.dumps(read_plan(study(tmp_path, 2)).tasks[0])
    assert b"favourite" in packed
    assert pickle.loads(packed).recipe.pipeline[-1].predict([[0]]).tolist() == [2]


def test_the_keys_are_those_of_the_module_on_pythonpath_and_follow_its_text(tmp_path, monkeypatch):
    file = study(tmp_path, 2)
    keys = read_plan(file).outline.runs
    (tmp_path / "mine.py").write_text(MODEL + "EDITED = True")
    assert read_plan(file).outline.runs != keys
    (tmp_path / "mine.py").write_text(MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert read_plan(file).outline.runs == keys
    finally:
        for name in ("mine", "parts", "parts.answers"):
            del sys.modules[name]
