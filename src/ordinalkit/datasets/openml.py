"""OpenML's ordinal datasets, with their labels in order."""

from numbers import Integral
from typing import Any

import pandas as pd

from ordinalkit.core.messages import listing
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array
from ordinalkit.datasets.built_in import BUILT_IN, Table, graded_target

#: OpenML doesn't record the order of text labels.
_OPENML_ORDERS = {
    "balance-scale": ["L", "B", "R"],
    "car": ["unacc", "acc", "good", "vgood"],
    "eucalyptus": ["none", "low", "average", "good", "best"],
    "grub-damage": ["low", "average", "high", "veryhigh"],
    "nursery": ["not_recom", "recommend", "very_recom", "priority", "spec_prior"],
    "pasture": ["LO", "MED", "HI"],
}


def fetch_openml(
    name: str | int, *, version: int | str = "active", order: Any = None, data_home: Any = None
) -> Table:
    """Download a dataset from OpenML, or read it from scikit-learn's cache.

    Parameters
    ----------
    name : str or int
        Its name or its number. Sets with numeric labels, such as "ERA", "ESL", "LEV" and "SWD",
        need no `order`. Nor do balance-scale, car, eucalyptus, grub-damage, nursery and pasture,
        whose order is known here.
    version : int or "active"
        Which set of that name. "active" is the oldest that is still active.
    order : list, optional
        The labels from lowest to highest.
    data_home : path, optional
        The cache's folder.

    Returns
    -------
    X : DataFrame
        As published: it may have categorical columns and missing values.
    y : Series
        An ordered Categorical. Rows with no label are left out.
    """
    which = {"data_id": name} if isinstance(name, Integral) else {"name": name, "version": version}
    import sklearn.datasets  # which is slow to import

    try:
        fetched = sklearn.datasets.fetch_openml(**which, as_frame=True, data_home=data_home)
    except OSError as error:
        raise OSError(
            f"Could not fetch {name!r} from OpenML: {error}. Check the connection, or use a "
            f"built-in dataset: {listing(BUILT_IN)}."
        ) from error
    if not isinstance(fetched.target, pd.Series):
        raise ValueError(f"OpenML's {name!r} has no single target column. Choose another dataset.")
    labelled = fetched.target.notna()
    labels = _numbers_if_all_are(fetched.target[labelled])
    if order is None:
        order = _OPENML_ORDERS.get(str(fetched.details.get("name", name)).casefold())
    else:
        order = _numbers_if_all_are(pd.Series(Scale.of(order=order).levels))
    scale = Scale.of(labels, order=order)
    y = graded_target(scale.ranks(labels), scale.levels.tolist(), fetched.target.name)
    return fetched.data[labelled].reset_index(drop=True), y


def _numbers_if_all_are(labels: pd.Series) -> Array:
    """Read labels such as "2" and "10", which OpenML stores as text, as numbers."""
    numbers = pd.to_numeric(labels.astype(object), errors="coerce")
    if numbers.isna().any():
        return labels.to_numpy(dtype=object)
    return numbers.to_numpy(dtype=int if (numbers % 1 == 0).all() else float)
