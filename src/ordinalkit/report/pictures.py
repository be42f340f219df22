"""A plot as a block of a page."""

from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordinalkit.core.output.document import Picture
from ordinalkit.plots import style


def picture(
    caption: str, size: tuple[float, float], draw: Callable[[Any], Any], panels: int = 1
) -> Picture:
    """Draw on a figure that pyplot doesn't know of."""
    canvas = Figure(figsize=size, layout="constrained")
    draw(canvas.subplots(ncols=panels))
    return Picture(caption, "", style.png(canvas, dpi=110), alt=caption)


def vector_picture(ax: Axes, alt: str) -> Picture:
    """Return the figure of `ax` as SVG. Its text stays text, drawn with the reader's fonts."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ordinalkit"}):
        return Picture("", "", style.svg(ax.figure).encode(), alt, "image/svg+xml")
