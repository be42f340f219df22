"""What a stored model does beyond predicting: its parameters, its summary, and a refit.

``python -m tests.persistence.behaviour FOLDER`` records it. This uses only the first release's
public names, so a released version's record can be made by that release itself.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import ordinalkit as ok

METHODS = ("predict", "project", "predict_proba", "predict_cumulative", "predict_interval")
FIGURES = ("n_rows", "n_parameters", "log_likelihood", "aic", "null_p_value")
COLUMNS = ["estimate", "std_error", "p_value", "lower", "upper"]
#: Models whose way of fitting has changed on purpose. A refit works, but is another model.
FITTED_DIFFERENTLY = ("auto", "forest")


def plain(value):
    """Return a parameter's value as JSON holds it, with an estimator as its class's name."""
    if hasattr(value, "get_params"):
        return type(value).__name__
    if callable(value):
        return repr(value)
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def last_step(model, X):
    model = getattr(model, "best_estimator_", model)
    return (model[-1], model[:-1].transform(X)) if hasattr(model, "steps") else (model, X)


def answers(model, X):
    """Return all that the model at the end of a Pipeline or search says about some rows."""
    model, X = last_step(model, X)
    found = {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}
    found |= {
        n: getattr(model, n) for n in ("order_", "classes_", "thresholds_") if hasattr(model, n)
    }
    if isinstance(model, ok.CostSensitiveOneVsAll):  # its labels alone would hide a small change
        found["scores"] = [member.decision_function(X) for member in model.estimators_]
    if hasattr(model, "summary") and not isinstance(model, ok.POM):
        found["coefficients"] = model.summary().coefficients[COLUMNS]
    elif hasattr(model, "summary"):
        summary = model.summary()
        found["summary"] = [getattr(summary, name) for name in FIGURES]
        found["coefficients"] = summary.coefficients[COLUMNS]
        found["summary_thresholds"] = summary.thresholds[COLUMNS]
    return {name: np.asarray(value).tolist() for name, value in found.items()}


def observe(folder, name):
    """Load a model, and return its parameters, its answers, and those of a refitted clone."""
    model = ok.load(folder / f"{name}.skops")
    X, training = pd.read_csv(folder / "rows.csv"), pd.read_csv(folder / "training.csv")
    with warnings.catch_warnings(action="ignore"):  # the small settings stop short
        refitted = clone(model).fit(training[list(X)], training.satisfaction)
    return model, {
        "parameters": plain(model.get_params()),
        "loaded": answers(model, X),
        "refitted": answers(refitted, X),
    }


def record(folder):
    names = json.loads((folder / "expected.json").read_text())
    lines = (f"{json.dumps(name)}: {json.dumps(observe(folder, name)[1])}" for name in names)
    (folder / "behaviour.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def check(folder, name):
    """Compare a stored model with its record."""
    stored = json.loads((folder / "behaviour.json").read_text())[name]
    found = observe(folder, name)[1]
    # A later parameter is not in the record. The refit shows whether it has the right value.
    kept = {key: value for key, value in found["parameters"].items() if key in stored["parameters"]}
    assert kept == stored["parameters"], "parameters"
    tolerances = {"loaded": 1e-6, "refitted": 2e-3}  # the solvers' own tolerance
    if name in FITTED_DIFFERENTLY:
        assert found["refitted"].keys() >= stored["refitted"].keys()
        del tolerances["refitted"]
    for stage, tolerance in tolerances.items():
        for what, expected in stored[stage].items():
            assert what in found[stage], f"{stage} {what}"
            if np.asarray(expected).dtype.kind == "U":
                assert found[stage][what] == expected, f"{stage} {what}"
            else:
                np.testing.assert_allclose(
                    found[stage][what], expected, tolerance, tolerance, err_msg=f"{stage} {what}"
                )


if __name__ == "__main__":
    record(Path(sys.argv[1]))
