"""A tour of the threshold models, which follows ORCA's tutorial and its five exercises.

It prints each model's accuracy and MAE on the test rows, and saves its pictures.

    python examples/threshold_models.py --out tutorial
    python examples/threshold_models.py FOLDER --partition 5 --out tutorial
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import clone
from sklearn.model_selection import train_test_split

import ordinalkit as ok

# ORCA's SVORIM and SVOREX add this to the kernel's diagonal. It is here only to get its figures.
JITTER = 1e-3


class Tour(NamedTuple):
    """The training rows, the test rows, and the folder for the pictures."""

    X: Any
    y: Any
    X_test: Any
    y_test: Any
    out: Path

    def score(self, name: str, *models: Any) -> Any:
        """Fit the models, print their mean test accuracy and MAE, and return the first."""
        predictions = [model.fit(self.X, self.y).predict(self.X_test) for model in models]
        accuracy, mae = (
            np.mean([metric(self.y_test, predicted) for predicted in predictions])
            for metric in (ok.metrics.accuracy, ok.metrics.mae)
        )
        print(f"{name:<52}{accuracy:>10.6f}{mae:>10.6f}", flush=True)
        return models[0]

    def save(self, name: str) -> None:
        """Save and close the current figure."""
        plt.savefig(self.out / f"{name}.png", dpi=100)
        plt.close()


def heading(title: str) -> None:
    print(f"\n{title:<52}{'Accuracy':>10}{'MAE':>10}\n{'-' * 72}")


def proportional_odds(tour: Tour) -> None:
    heading("The proportional odds model, and its links")
    pom = tour.score("POM, logit", ok.POM())
    for link in ("probit", "cloglog", "loglog", "cauchit"):
        tour.score(f"POM, {link}", ok.POM(link=link))
    tour.score("POM, logit, the median class", ok.POM(decision="median"))
    ok.plots.probabilities(pom, tour.X)
    tour.save("probabilities")
    ok.plots.links()
    tour.save("links")
    ok.plots.confusion(pom, tour.X_test, tour.y_test)
    tour.save("confusion")


def threshold_models(tour: Tour) -> None:
    heading("The other threshold models")
    settings = {"C": 10, "gamma": 0.001}
    models = [
        tour.score("SVORIM, C=10, gamma=0.001", ok.SVORIM(**settings, jitter=JITTER)),
        tour.score("SVOREX, C=10, gamma=0.001", ok.SVOREX(**settings, jitter=JITTER)),
        tour.score("REDSVM, C=10, gamma=0.001", ok.REDSVM(**settings)),
        tour.score("KDLOR, C=1, gamma=0.001, u=0.01", ok.KDLOR(C=1, gamma=0.001, u=0.01)),
        tour.score(
            "NNPOM, 20 hidden, alpha=0.1 (mean of 10 seeds)",
            *(ok.NNPOM(n_hidden=20, alpha=0.1, random_state=seed) for seed in range(10)),
        ),
        tour.score(
            "ORBoost, 2000 perceptrons (mean of 3 seeds)",
            *(ok.ORBoost(random_state=seed) for seed in range(3)),
        ),
    ]
    tour.score("SVORIM, C=200, gamma=0.001", ok.SVORIM(C=200, gamma=0.001, jitter=JITTER))

    print("\nThresholds, and the projections of the first three test rows")
    _, axes = plt.subplots(2, 3, figsize=(9.6, 5.4), sharey=True, layout="constrained")
    for model, ax in zip(models, axes.flat, strict=True):
        name = type(model).__name__
        cuts, rows = (
            " ".join(f"{value:8.3g}" for value in values)
            for values in (model.thresholds_, model.project(tour.X_test[:3]))
        )
        print(f"{name:<8}{cuts}  |{rows}")
        ok.plots.projection(model, tour.X_test, tour.y_test, kind="strip", ax=ax).set_title(name)
        ax.set_ylabel(ax.get_ylabel() if ax in axes[:, 0] else "")
    tour.save("projections")
    ok.plots.projection(models[0], tour.X, tour.y)
    tour.save("histogram")


def kernels(tour: Tour) -> None:
    heading("KDLOR's kernels")
    for kernel in ("linear", "poly", "sigmoid", "rbf"):
        tour.score(f"KDLOR, {kernel}", ok.KDLOR(kernel=kernel, gamma=0.001, coef0=1, u=0.01))


def searches(tour: Tour) -> None:
    heading("Tuning on validation folds")
    search = ok.OrdinalSearchCV(ok.REDSVM(), scoring=["amae", "mze"])
    tour.score("REDSVM, tuned for AMAE", search)
    for metric in ("amae", "mze"):
        scores = search.cv_results_[f"mean_test_{metric}"]
        best = search.cv_results_["params"][np.nanargmax(scores)]
        print(f"  least validation {metric.upper()}: {-np.nanmax(scores):.3f} at {best}")
    ok.plots.search(search)
    tour.save("search")

    grid = {"n_hidden": [5, 20], "alpha": [0.1, 1, 10]}
    network = tour.score("NNPOM, tuned for MAE", ok.OrdinalSearchCV(ok.NNPOM(random_state=0), grid))
    print(f"  least validation MAE: {-network.best_score_:.3f} at {network.best_params_}")


def ensembles(tour: Tour) -> None:
    heading("Ensembles of projections")
    svorex, svorim = (kind(C=10, gamma=0.001, jitter=JITTER) for kind in (ok.SVOREX, ok.SVORIM))
    stack = ok.ProjectionStacking([svorex, svorim])
    tour.score("Stacking SVOREX and SVORIM, in-sample", clone(stack).set_params(cv=None))
    tour.score("Stacking SVOREX and SVORIM, out-of-fold", stack)
    member = ok.SVORIM(C=10, gamma=0.001)
    tour.score("50 SVORIMs on 40% of the features", ok.SubspaceEnsemble(member, random_state=0))
    tour.score("An SVORIM for each C from 0.001 to 1000", ok.ParameterEnsemble(member))
    tour.score("SVORIM with probabilities", ok.CalibratedOrdinal(member))
    ok.plots.members(stack, tour.X, tour.y)
    tour.save("members")


def class_distances(tour: Tour) -> None:
    heading("Pairwise class distances")
    pcdoc = tour.score("PCDOC, tuned for MAE", ok.OrdinalSearchCV(ok.PCDOC()))
    print(f"  least validation MAE: {-pcdoc.best_score_:.3f} at {pcdoc.best_params_}")
    z = ok.pcd_projection(tour.X, tour.y).z
    print(f"  z of the first three training rows: {z[:3].round(3)}")
    ok.plots.pcd(tour.X, tour.y)
    tour.save("pcd")
    ok.plots.pcd(*ok.datasets.make_spiral(250, noise=0.05, random_state=0))
    tour.save("pcd-spiral")


def load(data: str, number: int) -> tuple[Any, Any, Any, Any]:
    """Return X, y, X_test and y_test, standardized as ORCA does it: with n − 1."""
    if data in ok.datasets.BUILT_IN:
        X, y = ok.datasets.load(data)
        X, X_test, y, y_test = train_test_split(X.to_numpy(), y, stratify=y, random_state=number)
    else:
        partitions = {p.number: p for p in ok.datasets.load_partitions(data)}
        if number not in partitions:
            raise ValueError(f"{data} has no partition {number}. It has {list(partitions)}.")
        X, y, X_test, y_test, *_ = partitions[number]
    varying = np.ptp(X, axis=0) > 0
    X, X_test = X[:, varying], X_test[:, varying]
    mean, deviation = X.mean(axis=0), X.std(axis=0, ddof=1)
    return (X - mean) / deviation, y, (X_test - mean) / deviation, y_test


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    names = ", ".join(ok.datasets.BUILT_IN)
    parser.add_argument("data", nargs="?", default="diabetes", help=f"a folder, or one of {names}")
    parser.add_argument("--partition", type=int, default=0, help="its number; default 0")
    parser.add_argument("--out", type=Path, default="tutorial", help="the folder for the pictures")
    arguments = parser.parse_args()
    try:
        tour = Tour(*load(arguments.data, arguments.partition), arguments.out)
        tour.out.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    plt.switch_backend("agg")
    rows, features = tour.X.shape
    print(f"{rows} training rows, {len(tour.y_test)} test rows, {features} features")
    for step in proportional_odds, threshold_models, kernels, searches, ensembles, class_distances:
        step(tour)
    print(f"\nThe pictures are in {tour.out}.")


if __name__ == "__main__":
    main()
