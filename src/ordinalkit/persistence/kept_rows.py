"""Find the training rows that a fitted model holds."""

from typing import Any

from ordinalkit.persistence.plain import objects_in


def keeps_rows(model: Any) -> bool:
    """Say whether any part of a model is of a kind that is known to hold training rows."""
    return any(_holds_rows(vars(part)) for part in objects_in(model))


def _holds_rows(attributes: dict[str, Any]) -> bool:
    # `support_` numbers the rows that are support vectors. It is empty where those are made up.
    has_support_rows = "support_vectors_" in attributes and len(attributes.get("support_", ())) > 0
    has_neighbours = "_fit_X" in attributes  # scikit-learn's nearest neighbours, and its imputer
    return has_support_rows or has_neighbours or attributes.get("points_are_rows", False)
