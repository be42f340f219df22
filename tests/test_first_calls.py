"""Each public function and class works as the first thing that a process asks of ordinalkit."""

import inspect

import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from tests.new_process import LIBRARIES, failures, needs_fork

MODULES = {
    "ok": ok,
    "ok.datasets": ok.datasets,
    "ok.experiments": ok.experiments,
    "ok.metrics": ok.metrics,
    "ok.plots": ok.plots,
}
PUBLIC = {
    f"{prefix}.{name}": getattr(module, name)
    for prefix, module in MODULES.items()
    for name in module.__all__
    if callable(getattr(module, name))
}

START = """
import numpy as np, pandas as pd
import ordinalkit as ok
table = pd.read_csv("table.csv")
X, y = table[["a", "b"]], table.y
answers = pd.read_csv("answers.csv")
"""
POM = "ok.POM().fit(X, y)"
SEARCH = "ok.OrdinalSearchCV(ok.POM(), {'alpha': [0.1, 1]}, cv=2)"
DATASET = "ok.experiments.Dataset(X, y, name='d', folds=2)"
EXPERIMENT = f"ok.experiments.Experiment([{DATASET}], ['pom', 'baseline'], inner_folds=2)"
RESULTS = "ok.experiments.load_results('results')"

#: The arguments of each call. An estimator is then fitted, and a metric gets labels by default.
ARGUMENTS = {
    "ok.OrdinalSearchCV": "ok.POM(), {'alpha': [0.1, 1]}, cv=2",
    "ok.ProjectionStacking": "[ok.POM(), ok.KDLOR()]",
    "ok.RankedClassifier": "ok.POM()",
    "ok.agreement": "answers",
    "ok.compare": "table, models='pom', folds=2, n_jobs=1",
    "ok.explain": "'model.skops', X[:2]",
    "ok.export": "'model.skops', 'model.onnx'",
    "ok.fit_table": "table",
    "ok.inspect": "table",
    "ok.item_analysis": "answers",
    "ok.load": "'model.skops'",
    "ok.model_and_features": f"{POM}, X",
    "ok.monitor": "'model.skops', table",
    "ok.pcd_projection": "X, y",
    "ok.power": "[0.3, 0.4, 0.3], 2, 100",
    "ok.predict_table": "'model.skops', table, coverage=0.9",
    "ok.project_table": "table",
    "ok.read_table": "'table.csv'",
    "ok.regress": "'y ~ a', table",
    "ok.sample_size": "[0.3, 0.4, 0.3], 2",
    "ok.save": f"{POM}, 'saved.skops'",
    "ok.tabulate": "table[['y']]",
    "ok.datasets.Partition": "X, y, X, y, 'd', 0",
    "ok.datasets.load": "'diabetes'",
    "ok.datasets.load_partitions": "'d'",
    "ok.experiments.Dataset": "X, y, name='d'",
    "ok.experiments.Experiment": f"[{DATASET}], ['pom']",
    "ok.experiments.Metric": "np.dot, greater_is_better=True",
    "ok.experiments.Model": "'pom'",
    "ok.experiments.load_results": "'results'",
    "ok.experiments.preview": EXPERIMENT,
    "ok.experiments.report": RESULTS,
    "ok.experiments.run": f"{EXPERIMENT}, jobs=1",
    "ok.metrics.mean_cost": "y, y, costs=1 - np.eye(3)",
    "ok.metrics.ranked_probability_score": "y, np.eye(3)[y]",
    "ok.metrics.scorer": "'mae'",
    "ok.metrics.scorer_names": "",
    "ok.plots.calibration": f"{POM}, X, y",
    "ok.plots.confusion": f"{POM}, X, y",
    "ok.plots.links": POM,
    "ok.plots.members": "ok.ProjectionStacking([ok.POM(), ok.KDLOR()]).fit(X, y), X, y",
    "ok.plots.partial_dependence": f"{POM}, X, ['a']",
    "ok.plots.pcd": "X, y",
    "ok.plots.probabilities": f"{POM}, X",
    "ok.plots.projection": f"{POM}, X, y",
    "ok.plots.search": f"{SEARCH}.fit(X, y)",
}
#: Results, which the calls above make, and a download, which is only looked up.
NOT_CALLED = {
    "ok.datasets.fetch_openml",
    "ok.experiments.Preview",
    "ok.experiments.Report",
    "ok.experiments.Results",
    "ok.experiments.Run",
}


def first_call(name):
    if name in NOT_CALLED:
        return name
    if name == "ok.ScaleScorer":
        return f"{name}().fit(answers).transform(answers)"
    arguments = ARGUMENTS.get(name, "y, y" if name.startswith("ok.metrics") else "")
    call, value = f"{name}({arguments})", PUBLIC[name]
    if inspect.isclass(value) and hasattr(value, "get_params"):
        return f"{call}.fit(X, y).{'predict' if hasattr(value, 'predict') else 'transform'}(X)"
    return call


def write_inputs(folder):
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = np.digitize(X.sum(axis=1), [-0.7, 0.7])
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})
    table.to_csv(folder / "table.csv", index=False)
    answers = np.digitize(X + X.sum(axis=1, keepdims=True) / 2, [-1, 1])
    pd.DataFrame(answers).add_prefix("q").to_csv(folder / "answers.csv", index=False)
    ok.fit_table(table, "y").save(folder / "model.skops")
    (folder / "d").mkdir()
    for part in "train", "test":
        np.savetxt(folder / "d" / f"{part}_d.0", table)
    dataset = ok.experiments.Dataset(X, y, name="d", folds=2)
    experiment = ok.experiments.Experiment([dataset], ["pom", "baseline"], inner_folds=2)
    ok.experiments.run(experiment, out=folder / "results", jobs=1)


@pytest.mark.slow
@needs_fork
def test_every_public_call_can_be_the_first(tmp_path):
    assert ARGUMENTS.keys() | NOT_CALLED <= PUBLIC.keys()
    write_inputs(tmp_path)
    programs = {name: START + first_call(name) for name in PUBLIC}
    assert failures(programs, tmp_path, [*LIBRARIES, "matplotlib.figure", "numba"]) == {}
