"""What fitted items say about each row: its trait, and its answer to one item given the others."""

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.solvers.item_response import curves
from ordinalkit.solvers.item_response.answers import Answers
from ordinalkit.solvers.item_response.likelihood import posteriors


def trait_scores(family: str, items: list[Floats], answers: Answers) -> tuple[Floats, Floats]:
    """Return each row's posterior mean (the EAP score) and standard deviation."""
    nodes = curves.quadrature_nodes(family, items)
    moments = np.empty((len(answers), 2))
    for rows, _, posterior, _ in posteriors(answers, _log_p(family, items, nodes), nodes):
        moments[rows] = posterior @ np.column_stack([nodes, nodes**2])
    return moments[:, 0], np.sqrt(np.maximum(moments[:, 1] - moments[:, 0] ** 2, 0))


def given_other_items(
    family: str, items: list[Floats], answers: Answers, left_out: int
) -> tuple[Floats, Floats]:
    """Return each row's score without one item, and the probabilities of that item's levels."""
    nodes = curves.quadrature_nodes(family, items)
    log_p = _log_p(family, items, nodes)
    wanted = np.column_stack([nodes, np.exp(log_p[answers.of_item(left_out)]).T])
    log_p[answers.of_item(left_out)] = 0
    found = np.empty((len(answers), wanted.shape[1]))
    for rows, _, posterior, _ in posteriors(answers, log_p, nodes):
        found[rows] = posterior @ wanted
    return found[:, 0], found[:, 1:]


def _log_p(family: str, items: list[Floats], nodes: Floats) -> Floats:
    of_items = [curves.probabilities(family, item, nodes).T for item in items]
    return np.log(np.maximum(np.vstack([*of_items, np.ones(len(nodes))]), 1e-300))
