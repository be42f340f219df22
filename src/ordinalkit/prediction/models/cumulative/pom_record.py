"""What inference needs of a fitted `POM`, from the attributes that it stores."""

from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from ordinalkit.core.types import Ints
from ordinalkit.inference.record import FitRecord, record
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.link.fit import LinkFit, LinkSolver
from ordinalkit.solvers.link.layout import ParameterLayout

if TYPE_CHECKING:
    from ordinalkit.prediction.models.cumulative.pom import POM


def record_of(model: "POM") -> FitRecord:
    """Return the plain record of a model's fit."""
    own = model._nonproportional
    shared = model.coef_.copy()
    shared[own] = 0
    solved = LinkFit(
        np.concatenate((model._cuts, model.nonproportional_coef_.T.ravel(), shared)),
        model._estimated,
        model.log_likelihood_,
        model._information,
        model.n_iter_,
        model._status,
        model._constrained,
    )
    return record(
        ParameterLayout(len(model._cuts) + 1, model.n_features_in_, own, link=model.link),
        solved,
        solved.position,
        centre=model._centre,
        spread=model._scale,
        levels=model.order_[model._present].tolist(),
        columns=_feature_names(model),
        class_totals=model._class_totals,
        penalty=model.alpha,
    )


def term_columns(model: "POM", terms: Any) -> dict[Any, Ints]:
    """Return each term's columns, in X's order. A column in no term is a term of its own."""
    if terms is not None and not isinstance(terms, Mapping):
        raise ValueError(
            "terms must be a dict from each term's name to its columns, such as "
            f"{{'region': ['north', 'south']}}; got {terms!r}."
        )
    found = {name: model._column_numbers(own, "terms") for name, own in (terms or {}).items()}
    if not all(map(len, found.values())):
        raise ValueError("Each of the terms needs at least one column.")
    taken = {int(j) for columns in found.values() for j in columns}
    for j, name in enumerate(_feature_names(model)):
        if j not in taken:
            if name in found:
                raise ValueError(f"The term {name!r} has the name of a column outside it.")
            found[name] = np.array([j])
    return dict(sorted(found.items(), key=lambda term: term[1][0]))


def fit_again(
    model: "POM", X: Any, y: Any, sample_weight: Any, purpose: str
) -> tuple[TrainingData, LinkSolver, LinkFit]:
    """Repeat the model's fit, which shows that these are its rows."""
    if model.alpha > 0:
        raise ValueError(f"{purpose} don't apply to a penalised fit. Fit with alpha=0.")
    if X is None or y is None:
        raise ValueError(
            f"{purpose} need the training rows, which a model doesn't keep. Pass X and y."
        )
    X = model._features(X)
    twin = copy(model)
    twin.order = model.order_.tolist() if model._order_declared else None
    data = twin._training_data(X, y, sample_weight)
    solver = model._solver(data, model._nonproportional)
    fit = solver.fit()
    if not np.isclose(fit.log_likelihood, model.log_likelihood_, rtol=1e-7, atol=1e-6):
        raise ValueError(
            f"{purpose} need the X, y and sample_weight that the model was fitted on. These give a "
            f"log-likelihood of {fit.log_likelihood:.6g}, not {model.log_likelihood_:.6g}."
        )
    return data, solver, fit


def _feature_names(model: "POM") -> list[str]:
    """Return the columns' names, which are x0, x1, … if the fit saw none."""
    default = [f"x{j}" for j in range(model.n_features_in_)]
    return list(getattr(model, "feature_names_in_", default))
