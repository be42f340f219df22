"""The look that all pictures share, and users' text made safe to draw."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ordinalkit.core.types import Floats, Ints
from ordinalkit.plots.fonts import add_fallback_fonts

INK = "#222222"
MUTED = "#9a9a9a"
ACCENT = "#d55e00"
BLUE = "#3a548c"
#: Viridis, less its palest yellow, which is faint on white. It keeps its order in grey too.
RAMP = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0.02, 0.93, 256)))
THRESHOLD: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (4, 3))}

SIZE = (6.4, 4.0)
#: Past this many levels, a colour bar stands in for the legend and only some levels get a tick.
MOST_NAMED = 12


def palette(n: int) -> Floats:
    """Return an RGBA colour for each of `n` ordered levels, from dark to light."""
    return RAMP(np.linspace(0.15, 0.85, n) if n <= 2 else np.linspace(0, 1, n))


def plain(label: object, width: int | None = None, lines: int = 3) -> str:
    """Return a label that Matplotlib draws as it is, in at most `lines` lines of `width`.

    Text that is too long loses its middle, since labels often differ only at one end.
    """
    text = " ".join("".join(c if c.isprintable() else " " for c in str(label)).split())
    if width is not None:
        whole, keep = text, width * lines // 2
        while len(text) > width * lines or len(textwrap.wrap(text, width)) > lines:
            head, tail = whole[: keep + 1], whole[-keep - 1 :]
            head, tail = head.rpartition(" ")[0] or head, tail.partition(" ")[2] or tail
            text, keep = f"{head} … {tail}", keep - 1
        text = textwrap.fill(text, width)
    return text.replace("$", r"\$") if matplotlib.rcParams["text.parse_math"] else text


def level_names(levels: Sequence[Any]) -> list[str]:
    """Return the levels as text that fits, one below the other, beside a plot."""
    room = (22, 3) if len(levels) <= 6 else (31, 2)
    names = [plain(level, *room) for level in levels]
    if len(set(names)) < len(names):  # shortening made some alike
        names = [plain(f"{rank}. {level}", *room) for rank, level in enumerate(levels, start=1)]
    return names


def ticked(n_levels: int) -> Ints:
    """Return the ranks that get a tick: all of them, or evenly spaced ones on a long scale."""
    return np.arange(0, n_levels, -(-n_levels // MOST_NAMED))


def tidy(ax: Axes) -> Axes:
    """Give an Axes our spines and ticks."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(which="both", color=MUTED, labelsize="small")
    return ax


def new_axes(size: tuple[float, float] = SIZE) -> Axes:
    """Return the Axes of a new figure that pyplot doesn't know of, for a page or a file."""
    return tidy(Figure(figsize=size, layout="constrained").subplots())


def panels(ax: Any, count: int = 1, size: tuple[float, float] = SIZE, **layout: Any) -> list[Axes]:
    """Return the caller's Axes as a list or, if there are none, those of a new pyplot figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        grid: dict[str, Any] = {"ncols": count, "gridspec_kw": {"wspace": 0.07}, **layout}
        made = np.ravel(plt.subplots(figsize=size, layout="constrained", **grid)[1]).tolist()
        for spare in made[count:]:
            spare.remove()
        return made[:count]
    given = np.ravel(ax).tolist()
    if len(given) != count or not all(isinstance(each, Axes) for each in given):
        raise ValueError(
            f"This plot has {count} panel(s), so ax must be {count} Matplotlib Axes, or None."
        )
    return given


def drawn(axes: list[Axes]) -> Any:
    """Return one Axes as it is, and several as an array. Every plot ends with this."""
    add_fallback_fonts(axes[0].figure)
    return axes[0] if len(axes) == 1 else np.array(axes)


def check_kind(kind: Any, *kinds: str) -> None:
    """Refuse a kind of plot that doesn't exist."""
    if kind not in kinds:
        raise ValueError(f"kind must be {' or '.join(map(repr, kinds))}; got {kind!r}.")


def class_key(
    ax: Axes,
    levels: Sequence[Any],
    title: str,
    lines: dict[str, dict[str, Any]] | None = None,
    *,
    count: int | None = None,
    upwards: bool = False,
) -> None:
    """Name the levels' colours to the right of `ax`, followed by the styles of any `lines`.

    With `count`, only that many of the lowest. With `upwards`, the lowest is at the bottom.
    """
    colours, names = palette(len(levels))[:count], level_names(levels)[:count]
    levels = levels[:count]
    if len(levels) > MOST_NAMED:
        steps = ScalarMappable(Normalize(-0.5, len(levels) - 0.5), ListedColormap(colours))
        bar = colour_bar(ax, steps, title)
        bar.set_ticks(ticked(len(levels)), labels=[names[i] for i in ticked(len(levels))])
        return
    if upwards:
        colours, names = colours[::-1], names[::-1]
    handles: list[Any] = [Patch(facecolor=colour) for colour in colours]
    handles += [Line2D([], [], **style) for style in (lines or {}).values()]
    legend = ax.legend(
        handles,
        ["level"] * len(handles),
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        borderaxespad=0,
        frameon=False,
        alignment="left",
        fontsize="small" if "\n".join(names).count("\n") < 18 else "x-small",
        title_fontsize="small",
        handlelength=1.4,
        labelspacing=0.4 if len(levels) <= 8 else 0.25,
    )
    # Named afterwards, since a legend drops labels that start with an underscore.
    for text, name in zip(legend.get_texts(), [*names, *(lines or {})], strict=True):
        text.set_text(name)


def colour_bar(ax: Axes, mappable: Any, label: str) -> Any:
    """Add a slim colour bar, as tall as `ax`, to its right."""
    bar = ax.figure.colorbar(mappable, cax=ax.inset_axes((1.03, 0, 0.035, 1)))
    bar.set_label(label, fontsize="small")
    bar.ax.tick_params(color=MUTED, labelsize="small")
    bar.ax.spines[:].set_visible(False)
    return bar


def dots(n_rows: int) -> dict[str, Any]:
    """Return `scatter`'s arguments for this many points: smaller and fainter as they crowd."""
    crowding = np.clip(np.sqrt(300 / max(n_rows, 1)), 0.15, 1)
    return {
        "s": 18 * crowding,
        "alpha": 0.25 + 0.6 * crowding,
        "linewidths": 0,
        "rasterized": n_rows > 2000,
    }


def text_colour(background: Any) -> str:
    """Return white or ink, whichever is easier to read on an RGBA colour."""
    return "white" if np.dot(background[:3], (0.299, 0.587, 0.114)) < 0.55 else INK


def png(figure: Any, dpi: int = 150) -> bytes:
    """Return a figure as a PNG file."""
    add_fallback_fonts(figure)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=dpi, metadata={"Software": None})
    return file.getvalue()


def svg(figure: Any) -> str:
    """Return a figure as an SVG file."""
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()
