"""What the kinds of inference share: names, terms, the covariance and Wald tables."""

from collections.abc import Mapping
from itertools import pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit._types import Floats, Ints
from ordinalkit.solvers.link.likelihood import MAX_HESSIAN_SIZE

if TYPE_CHECKING:
    from ordinalkit.models.cumulative.pom import POM

TOO_LARGE = f"Standard errors are computed for models of up to {MAX_HESSIAN_SIZE} parameters."


def feature_names(model: "POM") -> list[str]:
    """Return the columns' names, which are x0, x1, … if the fit saw none."""
    default = [f"x{j}" for j in range(model.n_features_in_)]
    return list(getattr(model, "feature_names_in_", default))


def levels(model: "POM") -> list[Any]:
    """Return the levels that have rows, in rank order."""
    return list(model.order_[model._present].tolist())


def cut_names(model: "POM") -> list[str]:
    """Name each threshold after the levels on either side of it."""
    return [f"{below}|{above}" for below, above in pairwise(levels(model))]


def parameter_columns(model: "POM") -> Ints:
    """Return the column of X that each of the solver's parameters multiplies; −1 for thresholds."""
    by_cut = np.repeat(np.append(-1, model._nonproportional), len(model._cuts))
    return np.append(by_cut, np.arange(model.n_features_in_))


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
    for j, name in enumerate(feature_names(model)):
        if j not in taken:
            if name in found:
                raise ValueError(f"The term {name!r} has the name of a column outside it.")
            found[name] = np.array([j])
    return dict(sorted(found.items(), key=lambda term: term[1][0]))


def covariance_root(model: "POM") -> Floats:
    """Return R, where R Rᵀ is the covariance of the solver's parameters."""
    if model._information is None:
        raise ValueError(f"{TOO_LARGE} Fit on fewer columns.")
    estimated = model._estimated
    information = model._information[np.ix_(estimated, estimated)]
    norms = np.sqrt(np.maximum(np.abs(information.diagonal()), 1e-100))
    values, vectors = np.linalg.eigh(information / norms / norms[:, None])
    root = np.zeros((len(estimated), len(values)))
    # A direction with no curvature, as under separation, gets a huge error rather than none.
    root[estimated] = vectors / np.sqrt(np.maximum(values, 1e-16)) / norms[:, None]
    return root


def critical_value(confidence: Any) -> float:
    """Return how many standard errors an interval spans on each side."""
    if not (isinstance(confidence, Real) and 0 < float(confidence) < 1):
        raise ValueError(f"confidence must lie between 0 and 1, as 0.95 does; got {confidence!r}.")
    return float(special.ndtri((1 + float(confidence)) / 2))


def wald_table(
    model: "POM", index: pd.Index, estimate: Floats, std_error: Floats, critical: float
) -> pd.DataFrame:
    """Tabulate estimates with their tests and intervals. A penalised fit has no tests."""
    z = np.full(len(estimate), np.nan)
    if model.alpha == 0:
        np.divide(estimate, std_error, out=z, where=std_error > 0)
    columns = {
        "estimate": estimate,
        "std_error": std_error,
        "z": z,
        "p_value": 2 * special.ndtr(-np.abs(z)),
        "lower": estimate - critical * std_error,
        "upper": estimate + critical * std_error,
    }
    return pd.DataFrame(columns, index=index)
