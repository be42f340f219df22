"""The sections on the higher levels: how to flag a rare one, and how well each is told apart."""

import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ordinalkit.core.arguments import Argument, as_flag
from ordinalkit.core.output.document import Block, Cell, Code, Heading, Paragraph, TableBlock, cells
from ordinalkit.plots import style
from ordinalkit.plots.cuts import draw_cut_figures, draw_gains
from ordinalkit.report.comparison.parts import Spelling, percent, remark
from ordinalkit.report.findings import Diagnostics, Leaderboard, SavedModel
from ordinalkit.report.pictures import vector_picture

_MOST_DRAWN = 9


def flag_section(
    evidence: Diagnostics, saved: SavedModel | None, spelling: Spelling
) -> Iterator[Block]:
    """Yield the trade-off of a flag, and its command if the `saved` model is the one shown."""
    if (advice := evidence.flag_advice) is None or evidence.probabilities is None:
        return
    yield Heading(f"How to find {advice.cut}")
    yield Paragraph(
        f"Only {percent(advice.share)} of rows are {advice.cut}, so that is seldom the best single "
        "guess for a row, and the predicted level misses most of them. Flag the rows with the "
        "highest probability instead. Choose a budget, which is the share of rows that you can "
        "look into, or a recall, which is the share of the cases that you must find."
    )
    rows = [
        [
            spelling(Argument(*setting)),
            percent(point.flagged),
            percent(point.recall),
            percent(point.recall * advice.share / point.flagged),
            f"{point.threshold:.3f}",
        ]
        for setting, point in sorted(advice.points.items(), key=lambda item: item[1].flagged)
    ]
    header = ["setting", "rows flagged", "cases found", "flags that are right", "threshold"]
    yield TableBlock("", header, cells(rows))
    yield remark(
        f"On held-out rows, by the probabilities of {evidence.probabilities.name}. The baseline "
        "can only flag at random: it finds the same share of the cases as it flags of the rows, "
        f"and {percent(advice.share)} of its flags are right."
    )
    if saved is None or saved.name != evidence.probabilities.name:
        return
    arguments = [Argument("flag", advice.level), Argument(*next(iter(advice.points)))]
    options = [spelling(each) for each in arguments]
    yield Paragraph("This adds a column, flag, to the rows of a new table:")
    if spelling is as_flag:
        path = shlex.quote(str(saved.path))
        yield Code(f"ordinalkit predict {path} new.csv {' '.join(options)} --out flagged.csv")
    else:
        yield Code(f"ok.predict_table({str(saved.path)!r}, 'new.csv', {', '.join(options)}).table")
    costs = spelling(Argument("costs")).strip("`")
    yield remark(
        f"If you know what each kind of mistake costs, give predict {costs}, and the predicted "
        "level itself follows them.",
        code=costs,
    )


def cuts_section(board: Leaderboard, evidence: Diagnostics) -> Iterator[Block]:
    """Yield each cut's figures, as a table and a picture."""
    cuts = evidence.cuts[evidence.cuts["share"].between(0, 1, inclusive="neither")]
    if cuts.empty:
        return
    yield Heading("Each level or above")
    explanation = (
        f"Recall is the share of the cases that {board.winner_name} predicts at that level or "
        "above, and precision is the share of those predictions that are right."
    )
    names = ["share", "recall", "precision"]
    if (found := evidence.probabilities) is not None:
        names[1:1] = ["roc_auc", "average_precision"]
        explanation = (
            f"ROC AUC and average precision say how well the probabilities of {found.name} rank "
            "the cases above the other rows. Both are 1 at best; the baseline has an AUC of 0.5, "
            f"and an average precision equal to the share. {explanation}"
        )
    yield remark(f"{explanation} Under each figure is its 95% confidence interval.")
    rows = [
        [level, f"{cut['cases']:,.0f}", *(_with_interval(cut, name) for name in names)]
        for level, cut in cuts.iterrows()
    ]
    titles = [name.replace("roc_auc", "ROC AUC").replace("_", " ") for name in names]
    is_long = len(rows) > style.MOST_NAMED
    caption = f"The {len(rows)} levels" if is_long else ""
    yield TableBlock(caption, ["level or above", "cases", *titles], cells(rows), collapsed=is_long)

    drawn = cuts.iloc[np.unique(np.linspace(0, len(cuts) - 1, _MOST_DRAWN).round().astype(int))]
    figure = Figure(figsize=(9.4, max(3.4, 1 + 0.55 * len(drawn))), layout="constrained")
    axes = figure.subplots(ncols=1 if found is None else 2, squeeze=False)[0]
    draw_cut_figures(axes[0], drawn)
    if found is not None:
        levels = drawn.index.tolist()
        draw_gains(axes[1], [evidence.operating_points(level) for level in levels], levels)
    yield vector_picture(
        axes[0], "Each cut's figures, and the cases found as more rows are flagged"
    )


def _with_interval(cut: pd.Series, name: str) -> Cell:
    if np.isnan(cut[name]):
        return Cell("–", subtitle="never predicted" if name == "precision" else "")
    ranks_rows = name in ("roc_auc", "average_precision")
    estimate, lower, upper = (
        f"{value:.2f}" if ranks_rows else percent(value)
        for value in cut[[name, f"{name}_lower", f"{name}_upper"]]
    )
    return Cell(estimate, subtitle=f"{lower} to {upper}")
