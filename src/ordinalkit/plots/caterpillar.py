"""The caterpillar plot of a regression's random effects."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from ordinalkit.core.messages import suggestion
from ordinalkit.plots import style

_MOST_NAMED = 40
_MOST_DRAWN = 1_000


def random_effects(tables: dict[str, pd.DataFrame], group: str | None, ax: Any) -> Any:
    """Draw a panel for each effect of one grouping, or of all."""
    if not tables:
        raise ValueError("The model has no random effects. Add a term such as (1 | group).")
    if group is not None and group not in tables:
        raise ValueError(f"The model has no grouping {group!r}. {suggestion(group, tables)}")
    chosen = list(tables.values()) if group is None else [tables[group]]
    effects = [(table, j) for table in chosen for j in range(table.shape[1] // 2)]
    across = min(len(effects), 3 if len(effects) != 4 else 2)
    down = -(-len(effects) // across)
    size = (2.0 + 3.2 * across, down * max(map(height, chosen)))
    axes = style.panels(ax, len(effects), size, ncols=across, nrows=down)
    for each, (table, j) in zip(axes, effects, strict=True):
        draw(each, table, j)
    return style.drawn(axes)


def height(table: pd.DataFrame) -> float:
    """Return the height of a panel that has room for a grouping."""
    return max(1.3 + 0.19 * len(table), 2.6) if len(table) <= _MOST_NAMED else 4.0


def draw(ax: Axes, table: pd.DataFrame, effect: int) -> None:
    """Draw one effect's modes from lowest to highest. Intervals that leave out 0 stand out."""
    order = np.argsort(table.iloc[:, effect].to_numpy(), kind="stable")
    ranks = np.linspace(0, len(order) - 1, min(len(order), _MOST_DRAWN)).round().astype(int)
    shown = table.iloc[order[ranks]]
    modes, errors = shown.iloc[:, [effect, effect + table.shape[1] // 2]].to_numpy().T
    reach, is_named = special.ndtri(0.975) * errors, len(table) <= _MOST_NAMED
    colours = np.where(np.abs(modes) > reach, style.BLUE, style.MUTED).tolist()
    width = float(np.clip(150 / len(shown), 0.3, 1.6))
    style.tidy(ax).axvline(0, **style.THRESHOLD)
    ax.hlines(ranks + 1, modes - reach, modes + reach, colors=colours, linewidth=width)
    ax.plot(modes, ranks + 1, "o", color=style.INK, markersize=4 if is_named else 1.5)
    name = style.plain(table.index.name, 30, 1)
    if is_named:
        ax.set_yticks(ranks + 1, labels=[style.plain(label, 24, 1) for label in shown.index])
    part = f", {len(shown):,} drawn" if len(shown) < len(table) else ""
    ax.set_ylabel(name if is_named else f"rank among {len(table):,} of {name}{part}")
    ax.set_title(style.plain(table.columns[effect], 34, 2), fontsize="medium")
    ax.set_xlabel("mode, with its 95% interval")
