from functools import partial
from importlib import import_module, reload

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


@pytest.fixture(params=["in a file", "at a prompt"])
def scripted(request, tmp_path):
    def digest(text):
        file = tmp_path / f"script{len(list(tmp_path.iterdir()))}.py"
        if request.param == "in a file":
            file.write_text(text)
        exec(compile(text, file, "exec"), namespace := {"__name__": "__main__", "SVC": SVC})
        return fingerprint(namespace["Mine"]())

    return digest


@pytest.mark.parametrize("number", ["10", "20", "30", "40", "50", "60"])
def test_an_edit_to_what_a_scripts_class_uses_is_noticed(number, scripted):
    assert scripted(SCRIPT.replace(number, "1")) != scripted(SCRIPT)


def test_other_edits_to_a_script_are_not(scripted):
    assert scripted("\n\n" + SCRIPT.replace("70", "1")) == scripted(SCRIPT)


def test_lambdas_on_one_line_differ(scripted):
    line = "both = lambda a, b: a + b, lambda a, b: a - b\ndef Mine(): return both[{}]\n"
    assert scripted(line.format(0)) != scripted(line.format(1))


def test_a_script_has_one_digest_on_every_python(tmp_path):
    (file := tmp_path / "script.py").write_text(SCRIPT)
    exec(compile(SCRIPT, file, "exec"), namespace := {"__name__": "__main__", "SVC": object})
    assert fingerprint(namespace["Mine"]) == "ea62fc19994b9c83fc15a701af3a7d5d"


def test_a_module_that_was_edited_but_not_imported_again_is_not_taken_for_the_new_one(tmp_path):
    (tmp_path / "own.py").write_text("def score(x): return 1\n")
    with modules_in(tmp_path):
        stale = (module := import_module("own")).score
        (tmp_path / "own.py").write_text("def score(x): return 1000\n")
        before_reload = fingerprint(stale)
        assert fingerprint(reload(module).score) != before_reload
