"""Where a table's blanks lie, and what was imputed for them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import PercentFormatter

from ordinalkit.core.types import Array
from ordinalkit.plots import style

MOST_PATTERNS = 12
_MOST_BARS = 12
_MOST_CURVES = 20


def draw_pattern(ax: Axes, blanks: dict[str, Array]) -> Axes:
    """Draw the commonest combinations of blank columns, a line each, with their numbers of rows."""
    patterns = pd.DataFrame(blanks).value_counts().head(MOST_PATTERNS)
    cells = np.array(patterns.index.tolist(), dtype=float)
    colours = ListedColormap(["#dfe5f0", style.ACCENT])
    ax.pcolormesh(cells, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=2)
    names = [f"{style.plain(name, 24, 1)} ({np.sum(own):,})" for name, own in blanks.items()]
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(np.arange(len(names)) + 0.5, labels=names, **slant)
    ax.set_yticks(np.arange(len(cells)) + 0.5, labels=[f"{n:,}" for n in patterns])
    ax.set(ylabel="rows", ylim=(len(cells), 0))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize="small")
    return ax


def draw_imputed(ax: Axes, observed: pd.Series, imputed: Sequence[pd.Series]) -> Axes:
    """Draw a column's observed values beside those of each imputation."""
    if observed.dtype == "category" or observed.nunique() <= _MOST_BARS:
        shares = observed.value_counts(normalize=True).head(_MOST_BARS).sort_index()
        drawn = pd.concat(imputed).value_counts(normalize=True).reindex(shares.index, fill_value=0)
        places = np.arange(len(shares))
        ax.bar(places - 0.2, shares, 0.4, color=style.BLUE, label="observed")
        ax.bar(places + 0.2, drawn, 0.4, color=style.ACCENT, label="imputed")
        texts = [f"{value:g}" if isinstance(value, float) else value for value in shares.index]
        ax.set_xticks(places, labels=[style.plain(t, max(36 // len(places), 5)) for t in texts])
        ax.set_ylabel("share")
    else:
        for place, values in enumerate(imputed[:_MOST_CURVES]):
            label = "imputed" if place == 0 else ""
            ax.ecdf(
                values, color=style.ACCENT, linewidth=0.7, alpha=0.5, label=label, compress=True
            )
        ax.ecdf(observed, color=style.BLUE, linewidth=2, label="observed", compress=True)
        ax.set_ylabel("share at or below")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_xlabel(style.plain(observed.name, 36, 2))
    ax.legend(frameon=False, fontsize="small")
    return style.tidy(ax)
