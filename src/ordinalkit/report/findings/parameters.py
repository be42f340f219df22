"""A search's chosen hyperparameters, as text."""

from collections.abc import Mapping
from typing import Any


def describe_parameters(parameters: Mapping[str, Any]) -> str:
    """Spell parameters as ``--set`` takes them."""
    return ", ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in short_names(parameters).items()
    )


def short_names(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the prefixes of nested parameters, where that loses nothing."""
    short = {name.rpartition("__")[2]: value for name, value in parameters.items()}
    if all(short[name.rpartition("__")[2]] is value for name, value in parameters.items()):
        return short
    return {name.removeprefix("model__"): value for name, value in parameters.items()}
