"""Whether a column's labels have an order, which it is, and the questions where that is open."""

from collections.abc import Callable, Mapping
from typing import Any

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.data.questions import Answer, Question
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.labelled import LabelledColumn
from ordinalkit.data.reading.table import Table
from ordinalkit.data.scales import (
    MAX_LABELS,
    confirms_order,
    known_order,
    likely_order,
    natural_order,
    reading_of,
)
from ordinalkit.data.spelling import number


def has_order(table: Table, name: str) -> bool:
    """Tell whether a feature is an ordered category: by its type, or by all of its labels."""
    column = table.columns[name]
    if table.holds_numbers(name) or (not column.declared and column.count_answers() > MAX_LABELS):
        return False
    if column.is_coded:
        return _codes_are_ranks(table, name)
    if column.own_order() and column.scale(column.declared or []):
        return True
    labels = column.categories()[0].categories.tolist()
    if len(labels) < 3:
        return False
    if reading_of(labels) is None:
        table.add_evidence(name, "its labels fit no known scale, so they have no order")
        return False
    return likely_order(labels) is None


def _codes_are_ranks(table: Table, name: str) -> bool:
    """Regions have codes too, so the labels must bear the codes' order out."""
    labels = table.columns[name].answer_labels()
    if likely := likely_order(labels):
        table.add_evidence(name, "its labels contradict the order of their codes")
        table.notices.append(
            f"Read {name!r} as unordered, since its codes run {listing(labels)}. To order it, add "
            + argument("schema", {name: {"levels": likely}})
        )
        return False
    if not (are_ranks := confirms_order(labels)):
        table.add_evidence(name, "its labels show no order, so its codes are only names")
    return are_ranks


def feature_order(table: Table, name: str, labels: list[str]) -> list[str]:
    """Return the levels of an ordered feature whose schema lists none. They may be provisional."""
    column = table.columns[name]
    if (levels := column.scale(labels)) is not None:
        table.add_evidence(name, declared_evidence(table, name))
        ask_about_unlabelled_codes(table, name)
        if likely := likely_order(levels):
            table.add_question(contradicted_order(name, levels, likely, is_target=False))
        return levels
    if reading := reading_of(labels):
        table.add_evidence(name, reading.evidence)
    elif not (column.declared or len(labels) < 3 or all(map(number, labels))):
        table.add_question(unknown_order(name, labels, is_target=False))
    return labels


def given_orders(
    table: Table,
    names: list[str],
    order: Any,
    are_named: bool,
    fit: Callable[[Column, list[Any]], float],
) -> dict[str, Any]:
    """Return the order of each column that was given one. One list is for all that it fits.

    `fit` gives the share of a column's rows that a list accounts for.
    """
    if order is None:
        return {}
    if isinstance(order, Mapping):
        return {table.find(name, "order"): levels for name, levels in order.items()}
    if isinstance(order, str):
        raise ValueError(f"The order must be a list of labels; got the text {order!r}.")
    levels, least = list(order), 0.5 if are_named else 0.95
    if fitting := [name for name in names if fit(table.columns[name], levels) >= least]:
        return dict.fromkeys(fitting, levels)
    raise ValueError(
        "No column holds the levels in " + argument("order", levels) + ". Check their spelling."
    )


def ask_about_unlabelled_codes(table: Table, name: str) -> None:
    """Ask about codes that have no label, and lie off the scale of those that have."""
    column = table.columns[name]
    if isinstance(column, LabelledColumn) and (codes := column.code_values()) is not None:
        table.refuse_stray_codes(name, codes)


def declared_evidence(table: Table, name: str) -> str:
    """Say what declares a column's order."""
    if table.columns[name].is_coded:
        return "its levels are in the order of their codes"
    return "the table declares the order of its levels"


def contradicted_order(
    name: str, levels: list[str], likely: list[str], *, is_target: bool
) -> Question:
    """Ask whether a declared order stands against the meaning of its labels."""
    return Question(
        name,
        f"{name!r} is declared in the order {listing(levels)}, which is no ranking by the meaning "
        "of its labels.",
        (
            Answer("For the likely order", {"levels": likely}),
            Answer("To keep the declared order", {"levels": levels}),
        ),
        _order_line(likely, "") if is_target else None,
    )


def unknown_order(name: str, labels: list[str], *, is_target: bool) -> Question:
    """Ask for the order of text labels, and say if the one on offer is only alphabetical."""
    if len(labels) == 2:
        text = f"The signs of effects depend on which label of {name!r} is the higher."
    elif known_order(labels):
        text = f"The labels of {name!r} are text, so their order is unknown until you confirm it."
    else:
        text = f"The labels of {name!r} are text, so their order is unknown."
    levels = natural_order(labels)
    caveat = "" if known_order(labels) else " (here they are only in alphabetical order)"
    answer = Answer(f"Arrange them from lowest to highest{caveat}", {"levels": levels})
    return Question(name, text, (answer,), _order_line(levels, caveat) if is_target else None)


def _order_line(levels: list[Any], caveat: str) -> Any:
    return (
        f"Add this option, with the labels arranged from lowest to highest{caveat}:\n\n  "
        + argument("order", levels)
    )
