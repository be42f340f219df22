import json

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import ordinalkit as ok
from ordinalkit.persistence import migrations, model_files
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.persistence.migrations.stored import StoredObject
from ordinalkit.persistence.migrations.to_4.table import make_the_bundle
from tests.persistence.test_model_files import rewrite
from tests.problems import graded

X, y = graded()


class OwnELMOP(ok.ELMOP):
    pass


class Holder:
    def __init__(self, model):
        self.model = model


@pytest.fixture
def steps(monkeypatch):
    steps = {2: [], 3: [], 4: [make_the_bundle]}
    monkeypatch.setattr(migrations, "STEPS_TO", steps)
    return steps


def saved_as(version, model, folder, trusted=()):
    ok.save(model, path := folder / "model.skops", trusted=trusted)
    header = {"format_version": version, "table": {"target": "y"}}
    rewrite(
        path, "ordinalkit.json", lambda _: json.dumps(header | {"bundle": ModelBundle().to_plain()})
    )
    return path


@pytest.mark.parametrize(("version", "expected"), [(1, [2, 3, 4]), (3, [4]), (4, [])])
def test_a_file_takes_the_steps_that_it_has_missed(version, expected, steps, tmp_path):
    taken = []
    for target in steps:
        steps[target].append(lambda _, target=target: taken.append(target))
    ok.load(saved_as(version, ok.POM().fit(X, y), tmp_path))
    assert taken == expected


def test_a_step_replaces_a_class_that_is_gone_and_changes_the_table(steps, tmp_path):
    model = make_pipeline(ok.POM()).fit(X, y)
    path = saved_as(2, model, tmp_path)
    rewrite(path, "schema.json", lambda schema: schema.replace('"POM"', '"Gone"'))
    with pytest.raises(ValueError, match="no class 'Gone'"):
        ok.load(path)

    def step(file):
        (gone,) = file.objects("Gone")
        gone.name = "POM"
        gone.attributes["helper_"] = StoredObject("ELMOP", ok.ELMOP(n_hidden=7).get_params())
        file.table = {"target": file.table["target"].upper()}

    steps[3].append(step)
    loaded, bundle = model_files.read_model_file(path)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert (loaded[0].helper_.n_hidden, bundle.target.name) == (7, "Y")


def test_steps_reach_a_users_subclass_and_a_model_within_their_object(steps, tmp_path):
    model = OwnELMOP().fit(X, y)
    model.holder_ = Holder(ok.ELMOP().fit(X, y))
    path = saved_as(2, model, tmp_path, trusted=[OwnELMOP, Holder])
    steps[3].append(lambda file: [each.add_missing(later=1) for each in file.objects("ELMOP")])
    loaded = ok.load(path, trusted=[OwnELMOP, Holder])
    assert (type(loaded), type(loaded.holder_.model)) == (OwnELMOP, ok.ELMOP)
    assert loaded.later == loaded.holder_.model.later == 1
