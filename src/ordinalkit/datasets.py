"""Ordinal data: built-in tables, generated problems, ORCA's partition folders and OpenML.

All but `load_partitions` return ``(X, y)``: a DataFrame, and a named Series that is an ordered
Categorical, so that no model or metric needs ``order=``.
"""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn.datasets
from sklearn.utils import check_random_state

from ordinalkit._messages import listing, suggestion
from ordinalkit._types import Array, Floats, Ints
from ordinalkit.scale import Scale

__all__ = [
    "BUILT_IN",
    "Partition",
    "fetch_openml",
    "load",
    "load_balance_scale",
    "load_diabetes",
    "load_partitions",
    "make_linear",
    "make_saddle",
    "make_spiral",
]

_Table = tuple[pd.DataFrame, pd.Series]


def load_diabetes() -> _Table:
    """Return 442 patients' ten measurements, and their progression a year later in five grades.

    This is scikit-learn's copy of the data of Efron, Hastie, Johnstone and Tibshirani (2004), in
    its original units. The grades cut the progression score at its quintiles.

    >>> X, y = load_diabetes()
    >>> X.shape, list(y.cat.categories)
    ((442, 10), ['very low', 'low', 'medium', 'high', 'very high'])
    """
    X, score = sklearn.datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    grades = ["very low", "low", "medium", "high", "very high"]
    return X, pd.qcut(score, len(grades), labels=grades).rename("progression")


def load_balance_scale() -> _Table:
    """Return the 625 loadings of a balance (Siegler, 1976), and the side to which it tips.

    Weights and distances run from 1 to 5. The side with the greater product goes down.
    """
    columns = ["left_weight", "left_distance", "right_weight", "right_distance"]
    X = pd.DataFrame(list(product(range(1, 6), repeat=4)), columns=columns)
    torque = X["right_weight"] * X["right_distance"] - X["left_weight"] * X["left_distance"]
    return X, _target(np.sign(torque.to_numpy()) + 1, ["left", "balanced", "right"], "tilt")


def make_linear(
    n_samples: int = 500,
    *,
    n_features: int = 5,
    n_classes: int = 5,
    noise: float = 0.3,
    random_state: Any = None,
) -> _Table:
    """Generate a problem whose classes are parallel slabs, as `POM` assumes.

    Features are standard normal, and the score is x·β, with β_j in proportion to 1/j.

    Parameters
    ----------
    n_samples, n_features : int
    n_classes : int
        The noisy score is cut into this many classes of equal size, labelled from 1.
    noise : float
        The deviation of the normal noise added to the score, as a share of the score's own.
    random_state : int, RandomState or None
    """
    rng = _generator(n_samples, n_classes, noise, random_state)
    if not isinstance(n_features, Integral) or n_features < 1:
        raise ValueError(f"n_features must be a whole number of 1 or more; got {n_features!r}.")
    X = rng.standard_normal((n_samples, n_features))
    return _graded(X, X @ (1 / np.arange(1, n_features + 1)), n_classes, noise, rng)


def make_spiral(
    n_samples: int = 500, *, n_classes: int = 5, noise: float = 0.1, random_state: Any = None
) -> _Table:
    """Generate two features whose classes follow each other along two turns of a spiral.

    The score is the angle travelled from the centre. The parameters are those of `make_linear`.
    """
    rng = _generator(n_samples, n_classes, noise, random_state)
    turns = rng.uniform(0.25, 2.25, n_samples)
    radius, angle = turns + rng.uniform(-0.2, 0.2, n_samples), 2 * np.pi * turns
    X = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return _graded(X, turns, n_classes, noise, rng)


def make_saddle(
    n_samples: int = 500, *, n_classes: int = 5, noise: float = 0.15, random_state: Any = None
) -> _Table:
    """Generate two features, uniform in ±1, whose classes are bands of the saddle x₁x₂.

    No linear model beats chance on it. The parameters are those of `make_linear`.
    """
    rng = _generator(n_samples, n_classes, noise, random_state)
    X = rng.uniform(-1, 1, (n_samples, 2))
    return _graded(X, X[:, 0] * X[:, 1], n_classes, noise, rng)


def _generator(n_samples: Any, n_classes: Any, noise: Any, random_state: Any) -> Any:
    if not isinstance(n_classes, Integral) or int(n_classes) < 2:
        raise ValueError(f"n_classes must be a whole number of 2 or more; got {n_classes!r}.")
    if not isinstance(n_samples, Integral) or n_samples < n_classes:
        raise ValueError(
            f"n_samples must be a whole number, and at least n_classes ({n_classes}); "
            f"got {n_samples!r}."
        )
    if not isinstance(noise, Real) or not 0 <= float(noise) < np.inf:
        raise ValueError(f"noise must be a number of 0 or more; got {noise!r}.")
    return check_random_state(random_state)


def _graded(X: Floats, score: Floats, n_classes: int, noise: float, rng: Any) -> _Table:
    noisy = score + noise * score.std() * rng.standard_normal(len(score))
    ranks = np.argsort(np.argsort(noisy)) * n_classes // len(score)
    columns = [f"x{j + 1}" for j in range(X.shape[1])]
    return pd.DataFrame(X, columns=columns), _target(ranks, range(1, n_classes + 1), "grade")


def _target(ranks: Ints, levels: Sequence[Any], name: str) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(ranks, list(levels), ordered=True), name=name)


_LOADERS: dict[str, Callable[[], _Table]] = {
    "diabetes": load_diabetes,
    "balance-scale": load_balance_scale,
    "linear": partial(make_linear, random_state=0),
    "spiral": partial(make_spiral, random_state=0),
    "saddle": partial(make_saddle, random_state=0),
}
#: The names that `load` and the command line know.
BUILT_IN = tuple(_LOADERS)


def load(name: str) -> _Table:
    """Return the dataset with one of the `BUILT_IN` names. It is the same on every call."""
    key = str(name).strip().casefold().replace("_", "-")
    if key not in _LOADERS:
        raise ValueError(f"No built-in dataset is called {name!r}. {suggestion(key, BUILT_IN)}")
    return _LOADERS[key]()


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
) -> _Table:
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
    y = _target(scale.ranks(labels), scale.levels.tolist(), fetched.target.name)
    return fetched.data[labelled].reset_index(drop=True), y


def _numbers_if_all_are(labels: pd.Series) -> Array:
    """Read labels such as "2" and "10", which OpenML stores as text, as numbers."""
    numbers = pd.to_numeric(labels.astype(object), errors="coerce")
    if numbers.isna().any():
        return labels.to_numpy(dtype=object)
    return numbers.to_numpy(dtype=int if (numbers % 1 == 0).all() else float)


class Partition(NamedTuple):
    """One published split of a dataset into training and test rows."""

    X_train: Floats
    y_train: Ints
    X_test: Floats
    y_test: Ints
    name: str
    number: int


_PARTITION_FILE = re.compile(r"(train|test)_(.+)\.([0-9]+)", re.IGNORECASE)


def load_partitions(folder: str | os.PathLike[str]) -> list[Partition]:
    """Read a dataset in ORCA's layout: ``NAME/matlab/train_NAME.K`` and ``test_NAME.K``.

    Each file has numbers separated by spaces (or tabs or commas), no header, and the label last.

    Parameters
    ----------
    folder : path
        ``NAME`` or ``NAME/matlab``.

    Returns
    -------
    list of Partition
        In numeric order of K.
    """
    partitions = []
    for name, number, train_path, test_path in _partition_files(Path(folder)):
        train, test = _read_numbers(train_path), _read_numbers(test_path)
        if train.shape[1] != test.shape[1]:
            raise ValueError(
                f"{train_path} has {train.shape[1]} columns, but {test_path.name} has "
                f"{test.shape[1]}. Both need the same features, and the label last."
            )
        (X, y), (X_test, y_test) = (
            (np.ascontiguousarray(rows[:, :-1]), rows[:, -1].astype(np.intp))
            for rows in (train, test)
        )
        partitions.append(Partition(X, y, X_test, y_test, name, number))
    return partitions


def _partition_files(folder: Path) -> list[tuple[str, int, Path, Path]]:
    """Return each partition's name, number, training file and test file."""
    if not folder.is_dir():
        raise (NotADirectoryError if folder.exists() else FileNotFoundError)(
            f"{folder} is not a folder. Give the one that holds train_NAME.0 and test_NAME.0."
        )
    folder = folder / "matlab" if (folder / "matlab").is_dir() else folder
    files: dict[tuple[str, int], dict[str, Path]] = {}
    for path in sorted(folder.iterdir()):
        if match := _PARTITION_FILE.fullmatch(path.name):
            pair = files.setdefault((match[2], int(match[3])), {})
            if (twin := pair.setdefault(match[1].lower(), path)) != path:
                raise ValueError(f"{twin} and {path.name} are the same partition. Remove one.")
    if not files:
        inner = sorted(path.parent.name for path in folder.glob("*/matlab"))
        raise FileNotFoundError(
            f"{folder} has no partitions: no files are named like train_NAME.0 and test_NAME.0."
            + (f" Give one of the datasets inside it: {listing(inner)}." if inner else "")
        )
    if len(names := sorted({name for name, _ in files})) > 1:
        raise ValueError(f"{folder} mixes the datasets {listing(names)}. Give each its own folder.")
    for (name, number), pair in files.items():
        for part in {"train", "test"} - set(pair):
            raise FileNotFoundError(
                f"{next(iter(pair.values()))} has no {part}_{name}.{number} beside it. "
                "Add that file, or remove the partition."
            )
    return [(*key, pair["train"], pair["test"]) for key, pair in sorted(files.items())]


def _read_numbers(path: Path) -> Floats:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    # Where spaces separate the values, a comma is a decimal one: that is refused, not split.
    split = (
        line.split() if re.search(r"[^,\s]\s+[^,\s]", line) else line.replace(",", " ").split()
        for line in lines
    )
    rows = {number: cells for number, cells in enumerate(split, start=1) if cells}
    if not rows:
        raise ValueError(f"{path} is empty. It needs a line of numbers for each row.")
    first = min(rows)
    table = np.empty((len(rows), len(rows[first])))
    for values, (number, cells) in zip(table, rows.items(), strict=True):
        if len(cells) != len(values):
            raise ValueError(
                f"{path}, line {number}: it has {len(cells)} values, but line {first} has "
                f"{len(values)}. Every row needs the same features, and the label last."
            )
        try:
            values[:] = cells
        except ValueError as error:
            raise ValueError(
                f"{path}, line {number}: {str(error)[:100]}. A partition file holds numbers only, "
                "with decimal points and no header."
            ) from None
    if table.shape[1] < 2:
        raise ValueError(f"{path} has one column. It needs the features, and then the label.")
    for number, values in zip(rows, table, strict=True):
        if not np.isfinite(values).all():
            raise ValueError(f"{path}, line {number}: a value is missing or infinite. Fill it in.")
        if values[-1] % 1 or abs(values[-1]) > 1e9:
            raise ValueError(
                f"{path}, line {number}: the label is {values[-1]:g}. The last column must hold "
                "the labels, as whole numbers from 1 up."
            )
    return table
