"""The difference between arms against another column, such as the visit."""

from typing import Any

import numpy as np

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.post_estimation import grid, interactions
from ordinalkit.analysis.regression.post_estimation.effects import Change, average_effects
from ordinalkit.plots import style
from ordinalkit.plots.regression import effect_panels, name_ticks


def differences(analysis: Analysis, column: Any, over: Any, between: Any, at: Any, ax: Any) -> Any:
    """Draw each cut's risk difference, or a measurement's mean difference, against `over`."""
    if over is None and (over := interactions.time_column(analysis)) is None:
        raise ValueError("Name the column to draw the differences against, in `over`.")
    over, held = analysis.find(over), grid.read_values(analysis, at)
    values = held.pop(over, None) or interactions.shown_values(analysis, over)
    change = Change.read(analysis, column, between, at=held | {over: values})
    is_measured, response = analysis.sample.is_continuous, analysis.sample.response
    table = average_effects(analysis, change, "mean" if is_measured else "cumulative", 0.95)

    places = grid.describe_rows(grid.read_at(analysis, held)[0])
    titles = [
        f"{change.column}: {step}" + (f", at {place}" if place else "")
        for place in places
        for step in change.steps
    ]
    figures = table[["estimate", "lower", "upper"]].to_numpy()
    figures = figures.reshape(len(places), len(values), len(change.steps), -1, 3).swapaxes(1, 2)
    curves = figures.reshape(len(titles), len(values), -1, 3)

    is_named = analysis.sample.X[over].dtype == "category"
    x = np.arange(len(values)) if is_named else np.asarray(values, dtype=float)
    n_lines, levels = curves.shape[2], analysis.fit.levels
    colours = [style.BLUE] if is_measured else style.palette(len(levels))[:n_lines]
    room = 0.3 * np.diff(np.sort(x)).min() if len(x) > 1 else 0.0
    axes, across = effect_panels(ax, len(titles))
    for place, (each, title, own) in enumerate(zip(axes, titles, curves, strict=True)):
        style.tidy(each).axhline(0, **style.THRESHOLD)
        for line, colour in enumerate(colours):
            estimate, lower, upper = own[:, line].T
            beside = x + room * ((line + 0.5) / n_lines - 0.5)
            each.plot(beside, estimate, "o-", color=colour, markersize=4, linewidth=1.2)
            each.vlines(beside, lower, upper, color=colour, linewidth=1.4)
        if is_named:
            name_ticks(each, values)
        each.set_title(style.plain(title, 60 if across == 1 else 34, 2), fontsize="medium")
        each.set_xlabel(style.plain(over, 34))
        if place % across == 0:
            label = f"difference in mean {response}" if is_measured else "risk difference"
            each.set_ylabel(style.plain(label, 40, 2))
    if not is_measured:
        key = style.plain(f"{response} up to", 22)
        style.class_key(axes[across - 1], levels, key, count=n_lines)
    return style.drawn(axes)
