"""Make and check the stored model files, which every later release must still open.

``python -m tests.persistence.stored_models`` writes the folder of the current format version.
Once a release has shipped that version, its folder must never change.
"""

import io
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import Pipeline

import ordinalkit as ok
from ordinalkit.persistence.model_files import FORMAT_VERSION
from ordinalkit.prediction.selection.catalogue import CATALOGUE
from tests.data.surveys import ORDER, survey
from tests.persistence import behaviour

STORED = Path(__file__).parent / "stored"
FEATURES = ["age", "income", "region"]
METHODS = ("predict", "project", "predict_proba")
SMALL = {
    "nnpom": {"n_hidden": 3, "max_iter": 30},
    "nnop": {"n_hidden": 3, "max_iter": 30},
    "elmop": {"n_hidden": 5},
    "orboost": {"n_estimators": 5},
    "subspace": {"n_estimators": 3},
    "forest": {"n_estimators": 4},
    "boosting": {"n_estimators": 6, "learning_rate": 0.5},
    "auto": {"cv": 2},
    "network": {"width": 4, "n_epochs": 3, "cv": 2},
}
COSTS = pd.DataFrame([[0, 1, 2], [4, 0, 1], [9, 3, 0]], ORDER, ORDER)
FORMULAS = {
    "regression": ("satisfaction ~ bs(age, df=4) + region", {}),
    "regression-mixed": ("satisfaction ~ age + (1 | region)", {}),
    "regression-scale": ("satisfaction ~ age", {"scale": "region", "link": "probit"}),
    "regression-adjacent": ("satisfaction ~ age", {"family": "adjacent", "nonproportional": "age"}),
}


def fitted_models(table):
    """Return every catalogue model and a few other kinds, fitted on a small survey."""
    models = {
        name: entry.build(order=ORDER, random_state=0, **SMALL.get(name, {}))
        for name, entry in CATALOGUE.items()
    }
    models["svorim-approximate"] = ok.SVORIM(n_components=8, random_state=0, order=ORDER)
    models["pom-nonproportional"] = ok.POM(nonproportional=[0], alpha=0.1, order=ORDER)
    models["pom-costs"] = ok.POM(alpha=0.1, decision=COSTS, order=ORDER)
    models["conformal"] = ok.ConformalOrdinal(ok.POM(alpha=0.1), cv=2, by_level=True, order=ORDER)
    vote = VotingClassifier(
        [("weak", ok.POM(alpha=9)), ("strong", ok.POM(alpha=0.1))], voting="soft"
    )
    models["ranked"] = ok.RankedClassifier(vote, order=ORDER)
    models = {
        name: model
        if name == "auto"
        else Pipeline([("prepare", ok.PrepareColumns()), ("model", model)])
        for name, model in models.items()
    }
    models["search"] = ok.OrdinalSearchCV(models["svorex"], {"model__C": [1, 10]}, cv=2)
    scoring, grid = ok.metrics.scorer("mean_cost", costs=COSTS), {"model__alpha": [0.1, 10]}
    models["walk"] = ok.OrdinalSearchCV(models["pom"], grid, scoring=scoring, cv=2, strategy="walk")
    with warnings.catch_warnings(action="ignore"):  # the small settings stop short
        fitted = {name: m.fit(table[FEATURES], table.satisfaction) for name, m in models.items()}
        return fitted | {
            name: ok.regress(formula, table, order=ORDER, **settings).model
            for name, (formula, settings) in FORMULAS.items()
        }


def outputs(model, X):
    return {name: getattr(model, name)(X).tolist() for name in METHODS if hasattr(model, name)}


def store(folder):
    """Save the models, and beside them some new rows and what each model gave for them."""
    folder.mkdir(exist_ok=True)
    table = survey(36)[[*FEATURES, "satisfaction"]]
    X, expected = survey(30, seed=1)[FEATURES].dropna(subset=["age", "region"]), {}
    X = X[X.age.between(table.age.min(), table.age.max())].head(10)  # within the splines' range
    for name, model in fitted_models(table).items():
        ok.save(model, folder / f"{name}.skops")
        expected[name] = outputs(model, X)
    table.to_csv(folder / "training.csv", index=False)
    X.to_csv(folder / "rows.csv", index=False)
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def check(folder, tolerance):
    """Load each model of a folder, compare its outputs, and return the models' names."""
    X = pd.read_csv(folder / "rows.csv")
    expected = json.loads((folder / "expected.json").read_text())
    for name, stored in expected.items():
        found = outputs(ok.load(folder / f"{name}.skops"), X)
        assert found["predict"] == stored.pop("predict"), name
        for method, values in stored.items():
            np.testing.assert_allclose(found[method], values, tolerance, tolerance, err_msg=name)
    return list(expected)


def predicted_table(file):
    """Predict the rows beside a file, with their reasons; or else its folder's training rows."""
    if (rows := file.with_name("rows.csv")).exists():
        options = {} if file.stem == "scale" else {"coverage": 0.8, "explain": 1}
        return ok.predict_table(file, rows, **options).table
    return ok.predict_table(file, file.parents[1] / "training.csv", coverage=0.8).table


def store_with_headers(folder):
    """Save models as the command `fit` does, each beside the table that `predict` then gives."""
    (folder / "fit").mkdir(exist_ok=True)
    for name in "pom", "svorlin":  # intervals from probabilities, and from labels alone
        fit = ok.fit_table(folder / "training.csv", "satisfaction", model=name, order=ORDER)
        fit.save(file := folder / "fit" / f"{name}.skops")
        predicted_table(file).to_csv(file.with_suffix(".csv"), index=False)


def clinic(n_rows=120):
    """Return a table with text, dates, a scale, blanks, groups and a measurement."""
    rng = np.random.default_rng(0)
    table = survey(n_rows).drop(columns="id").assign(patient=np.arange(n_rows) // 4)
    words = table.satisfaction.map({"low": "rude", "medium": "fine", "high": "kind"})
    fillers = rng.choice(["the", "staff", "were", "very", "today", "nurse"], (n_rows, 6))
    table["remark"] = [" ".join([*row, word]) for row, word in zip(fillers, words, strict=True)]
    table["pain"] = pd.Categorical(table.pain, ["None", "Mild", "Severe"], ordered=True)
    return table


def store_whole_tables(folder):
    """Save what the kinds of column, the designs and the imputations leave in a file."""
    (folder := folder / "tables").mkdir(exist_ok=True)
    table, grades = clinic(), {"order": ORDER}
    table[10:16].to_csv(folder / "rows.csv", index=False)
    pool = {"settings": {"members": ["pom", "gaussian-process"]}, "group": "patient"}
    fits = {
        "auto": ok.fit_table(table, "satisfaction", model="auto", **grades, **pool),
        "kappa": ok.fit_table(table, "satisfaction", model="svorlin", metric="qwk", **grades),
        "clustered": ok.regress("satisfaction ~ rcs(age, 3)", table, cluster="patient", **grades),
        "imputed": ok.regress("satisfaction ~ age + mo(pain)", table, impute=3, **grades),
        "measurement": ok.regress("income ~ age + region", table),
    }
    for name, fit in fits.items():
        file = folder / f"{name}.skops"
        fit.save(file) if name in ("auto", "kappa") else ok.save(fit, file)
        predicted = predicted_table(file).drop(columns="reason_1")  # which is sampled
        predicted.to_csv(file.with_suffix(".csv"), index=False)


def store_entities_visits_and_scales(folder):
    """Save crossed effects, a multiple response, a mixed model's digests, visits and a scale."""
    (folder := folder / "panels").mkdir(exist_ok=True)
    rng, n_users, n_visits = np.random.default_rng(0), 60, 10
    user, item = np.repeat(np.arange(n_users), n_visits), rng.integers(40, size=n_users * n_visits)
    trait = rng.normal(size=n_users)[user] + rng.normal(size=40)[item]
    table = pd.DataFrame({"user": [f"u{k}" for k in user], "item": [f"i{k}" for k in item]})
    table["week"] = np.tile(np.arange(n_visits), n_users)
    table["tags"] = [";".join(rng.choice(["red", "new", "big"], 1 + k % 2, False)) for k in item]
    items = ["q1", "q2", "q3", "y"]
    for name in items:
        table[name] = 1 + np.digitize(2 * trait + rng.logistic(size=len(table)), [-2, 0, 2])
    table[:6].to_csv(folder / "rows.csv", index=False)
    features, members = ["user", "item", "tags"], {"members": ["pom"]}
    visits = {"subject": "user", "time": "week"}
    fits = {
        "entities": ok.fit_table(table, "y", model="auto", features=features, settings=members),
        "mixed": ok.regress("y ~ row_mean(q1, q2) + (1 | user)", table, cluster="none"),
        "visits": ok.regress("y ~ q1 + week", table, subset="week > 0", **visits),
        "scale": ok.item_analysis(table[items], factors=1),
    }
    for name, fit in fits.items():
        ok.save(fit.model, file := folder / f"{name}.skops")
        predicted = predicted_table(file).drop(columns="reason_1", errors="ignore")
        predicted.to_csv(file.with_suffix(".csv"), index=False)


def check_with_header(file):
    expected = pd.read_csv(file.with_suffix(".csv"))
    found = pd.read_csv(io.StringIO(predicted_table(file).to_csv(index=False)))
    pd.testing.assert_frame_equal(found[list(expected)], expected)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(*check(Path(sys.argv[1]), 1e-12))
    else:
        store(current := STORED / f"version-{FORMAT_VERSION}")
        behaviour.record(current)
        store_with_headers(current)
        store_whole_tables(current)
        store_entities_visits_and_scales(current)
