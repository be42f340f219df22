"""The one way from a parameter's name, as a user writes it, to its names in an estimator."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from ordinalkit.core.messages import suggestion
from ordinalkit.core.nesting import is_estimator

#: Joins the names of parameters that share an axis of a grid.
TIED = ","


class ParameterError(ValueError):
    """A fault in one setting or one parameter of a grid, whose line a file's reader can find."""

    def __init__(self, message: str, parameter: str = "") -> None:
        super().__init__(message)
        self.parameter = parameter


def full_names(estimator: Any, name: str) -> list[str]:
    """Return what a name means: the least deeply nested parameters that end in it.

    A wrapper's own parameter hides its members'. Several members may each have it.
    """
    found = [full for full in estimator.get_params() if f"__{full}".endswith(f"__{name}")]
    depth = min((full.count("__") for full in found), default=0)
    return [full for full in found if full.count("__") == depth]


def names_to_set(estimator: Any, name: str) -> list[str]:
    """Return `full_names`, and refuse a name that means nothing."""
    if found := full_names(estimator, name):
        return found
    valid = [full if "__" in name else full.rpartition("__")[2] for full in estimator.get_params()]
    raise ParameterError(f"There is no parameter {name!r}. {suggestion(name, valid)}", name)


def axis_of(estimator: Any, name: str, prefix: str = "") -> str:
    """Return the key of a grid's axis: each parameter that `name` means, to be set together."""
    return TIED.join(prefix + full for full in names_to_set(estimator, name))


def search_grid(axes: Mapping[str, list[Any]], *, first_fastest: bool = False) -> Any:
    """Return the `param_grid` of a search over some axes.

    With `first_fastest`, its cells come with the first axis varying fastest.
    """
    if not axes or not (first_fastest or any(TIED in axis for axis in axes)):
        return dict(axes)
    keys = list(axes)[::-1]
    return [
        {name: [value] for key, value in zip(keys, cell, strict=True) for name in key.split(TIED)}
        for cell in product(*(axes[key] for key in keys))
    ]


def short_name(estimator: Any, name: str) -> str:
    """Drop a name's prefixes, if it means the same without them."""
    short = name.rpartition("__")[2]
    return short if full_names(estimator, short) == full_names(estimator, name) else name


def members_first(settings: Any) -> Iterable[str]:
    """Put the settings that replace a member first, since they decide which names there are."""
    return sorted(settings, key=lambda name: not is_estimator(settings[name]))
