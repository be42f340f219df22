"""Pictures of ordinal models, in your own labels and one ordered, colour-blind-safe palette.

Each function takes a fitted model, Pipeline or search. It draws on `ax`, or on a new pyplot figure,
and returns what it drew on: an Axes, or an array of them for several panels.
"""

from ordinalkit.plots.confusion_matrix import confusion
from ordinalkit.plots.curves import links, probabilities
from ordinalkit.plots.dependence import partial_dependence
from ordinalkit.plots.distances import pcd
from ordinalkit.plots.grid import search
from ordinalkit.plots.latent import members, projection
from ordinalkit.plots.predictions import calibration

__all__ = [
    "calibration",
    "confusion",
    "links",
    "members",
    "partial_dependence",
    "pcd",
    "probabilities",
    "projection",
    "search",
]
