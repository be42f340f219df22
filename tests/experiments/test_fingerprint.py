import sys
from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from ordinalkit.experiments.config.modules import modules_in
from ordinalkit.experiments.fingerprint import fingerprint


def scaled(factor):
    return lambda x: factor * x


def own_class(answer):
    namespace = {"__name__": "__main__", "SVC": SVC}
    exec(f"class Mine(SVC):\n def predict(self, X): return {answer}", namespace)
    return namespace["Mine"]()


def values():
    column = pd.DataFrame({"a": ["x", "y"]})
    return [
        *(None, "None", 1, 1.0, "1", True, [1], [[1]], ["a", "b"], ["ab"], {"a": 1}, {"a", "b"}),
        *(np.zeros((2, 3)), np.zeros((3, 2)), np.eye(2), sparse.eye_array(2), np.eye(2) + 1e-15),
        *(column, column.rename(columns={"a": "b"}), column[::-1], column.astype("category")),
        *(pd.DataFrame({"a": [1, "2"]}), pd.DataFrame({"a": ["1", 2]})),
        *(
            SVC(),
            SVC(C=2),
            SVC(kernel=scaled(1)),
            SVC(kernel=scaled(2)),
            own_class(1),
            own_class(2),
        ),
        *(partial(np.round, decimals=1), partial(np.round, decimals=2), np.log, np.exp),
        *(FrozenEstimator(DummyClassifier().fit([[0]], [label])) for label in (0, 1)),
    ]


def test_values_differ_exactly_where_their_fingerprints_do():
    digests = [fingerprint(value) for value in values()]
    assert len(set(digests)) == len(digests)
    assert digests == [fingerprint(value) for value in values()]


def test_what_cannot_change_a_result_is_ignored():
    X = np.arange(6.0).reshape(2, 3)
    assert fingerprint(X) == fingerprint(np.asfortranarray(X))
    assert fingerprint({"a": 1, "b": 2}) == fingerprint({"b": 2, "a": np.int32(1)})
    assert fingerprint(KNeighborsClassifier(n_jobs=2)) == fingerprint(KNeighborsClassifier())


SCRIPT = """
SCALE = {"a": 10}
def helper(X): return [row * SCALE["a"] + 20 for row in X] or Mine
class Mine(SVC):
    shift = 30
    @property
    def extra(self): return 40
    def predict(self, X, first=50, *, second=60): return helper(X) + super().predict(X)
unused = 70
"""


def scripted(text):
    namespace = {"__name__": "__main__", "SVC": SVC}
    exec(text, namespace)
    return fingerprint(namespace["Mine"]())


@pytest.mark.parametrize("number", ["10", "20", "30", "40", "50", "60"])
def test_an_edit_to_what_a_scripts_class_uses_is_noticed(number):
    assert scripted(SCRIPT.replace(number, "1")) != scripted(SCRIPT)


def test_other_edits_to_a_script_are_not():
    assert scripted("\n\n" + SCRIPT.replace("70", "1")) == scripted(SCRIPT)


RELEASED = """import numpy as np
from ordinalkit import POM
SCALE = {"a": 10}
def helper(X): return [row * SCALE["a"] + SCALE["a"] for row in X]
class Mine(POM):
    shift = 30
    def project(self, X): return np.array([helper(row) for row in X]) + helper(X) + self.shift
"""


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the digests cover 3.11's bytecode")
def test_a_users_class_has_the_digest_that_the_first_release_gave_it(tmp_path):
    exec(RELEASED, script := {"__name__": "__main__"})
    assert fingerprint(script["Mine"]()) == "c1f348cc1ead0b282f91eb48d43d78e4"
    (tmp_path / "own.py").write_text(RELEASED)
    with modules_in(tmp_path):
        assert fingerprint(import_module("own").Mine()) == "078b54485287f39404569c0f989a5fe5"
