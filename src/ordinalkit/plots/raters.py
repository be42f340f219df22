"""Pictures of raters and of their consensus."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ordinalkit.analysis.psychometrics.agreement.study import RatingStudy
from ordinalkit.inference.estimates import critical_value
from ordinalkit.plots import style

_MOST_NAMED, _MOST_DRAWN = 40, 300


def size(study: RatingStudy) -> tuple[float, float]:
    """Return the size of a figure that has room for the raters."""
    count = study.ratings.n_raters
    return 8.0, (max(1.1 + 0.21 * count, 2.2) if count <= _MOST_NAMED else 4.2)


def draw_raters(study: RatingStudy, ax: Any = None) -> Any:
    """Draw the severities and the discriminations, with the most severe rater at the top."""
    axes, fit = style.panels(ax, 2, size(study)), study.fit
    order = np.argsort(fit.severities[:, 0], kind="stable")
    ranks = np.linspace(0, len(order) - 1, min(len(order), _MOST_DRAWN)).round().astype(int)
    shown, is_named = order[ranks], len(order) <= _MOST_NAMED
    colours = np.where(shown == study.against, style.ACCENT, style.BLUE).tolist()
    for each, found, scale in zip(
        axes, (fit.severities, fit.log_slopes), (np.positive, np.exp), strict=True
    ):
        centres, reach = found[shown, 0], critical_value(study.confidence) * found[shown, 1]
        limits = scale(centres - reach), scale(centres + reach)
        style.tidy(each).hlines(
            ranks + 1, *limits, colors=colours, linewidth=1.5 if is_named else 0.3
        )
        each.scatter(scale(centres), ranks + 1, s=18 if is_named else 3, c=colours, zorder=3)
        each.set_ylim(0.4, len(order) + 0.6)
    axes[0].xaxis.set_major_locator(MaxNLocator(6, prune="upper"))
    axes[0].axvline(0, **style.THRESHOLD)
    axes[0].set_xlabel("severity: to the right, lower ratings")
    axes[1].set(xlabel="discrimination", xlim=(0, None), yticks=[])
    if is_named:
        names = study.ratings.rater_names[shown]
        axes[0].set_yticks(ranks + 1, labels=[style.plain(name, 24, 1) for name in names])
    else:
        axes[0].set_ylabel(f"rank among {len(order):,} raters, {len(shown):,} drawn")
    return style.drawn(axes)


def draw_consensus(study: RatingStudy, ax: Axes) -> None:
    """Draw a histogram of the consensus's probability, stacked by its level."""
    levels, consensus = study.ratings.levels, study.consensus
    of_levels = [consensus["probability"][consensus["consensus"] == level] for level in levels]
    colours = list(style.palette(len(levels)))
    bins = np.linspace(0, 1 + 1e-9, 21).tolist()
    style.tidy(ax).hist(of_levels, bins, stacked=True, color=colours, rwidth=0.92)
    ax.set(xlabel="probability of the consensus level", ylabel="cases", xlim=(0, 1))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    style.class_key(ax, levels, "consensus", upwards=True)
