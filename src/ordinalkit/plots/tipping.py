"""A tipping point analysis: an effect against the shift of the imputed responses."""

from typing import Any

import pandas as pd

from ordinalkit.plots import style


def tipping_size(n_contrasts: int) -> tuple[float, float]:
    """Return the size of a figure with a panel for each contrast."""
    return 2.4 + 4.0 * n_contrasts, 4.0


def effect_by_delta(table: pd.DataFrame, link: str, ax: Any) -> Any:
    """Draw the table of `tipping_point`, with a panel for each contrast."""
    contrasts = table.groupby("contrast", sort=False)
    axes = style.panels(ax, len(contrasts), tipping_size(len(contrasts)), sharey=True)
    where = table.columns[1 : table.columns.get_loc("shifted")]
    for each, (contrast, rows) in zip(axes, contrasts, strict=True):
        rows, first = rows.sort_values("delta"), rows.iloc[0]
        style.tidy(each).axhline(0, **style.THRESHOLD)
        band = rows["delta"], rows["lower"], rows["upper"]
        each.fill_between(*band, color=style.BLUE, alpha=0.18, linewidth=0)
        each.plot(rows["delta"], rows["estimate"], color=style.BLUE, marker="o", markersize=3.5)
        for delta in rows.loc[rows["tipping_point"], "delta"]:
            each.axvline(delta, color=style.ACCENT, label=f"tipping point: {delta:.3g}")
            each.legend(frameon=False, fontsize="small")
        title = ", ".join([str(contrast), *(f"at {name} = {first[name]}" for name in where)])
        each.set_title(style.plain(title, 44, 2), fontsize="medium")
        label = f"delta, added to the imputed responses of {first['shifted']}"
        each.set_xlabel(style.plain(label, 56, 2))
    axes[0].set_ylabel("log odds ratio" if link == "logit" else "latent difference")
    return style.drawn(axes)
