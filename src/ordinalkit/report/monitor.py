"""The findings of `monitor`, as a document and as a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ordinalkit.audit.shift.columns import CATEGORY_KINDS, as_numbers
from ordinalkit.audit.shift.summary import TrainingSummary
from ordinalkit.core.output.document import (
    Block,
    Bullets,
    Callout,
    Heading,
    Paragraph,
    TableBlock,
    cells,
)
from ordinalkit.data.schema import Schema
from ordinalkit.report.document import html

_MOST_FINDINGS, _MOST_PRINTED, _MOST_PICTURES = 10, 12, 6
_MAIN_METRICS = ("mae", "rmse", "accuracy", "qwk", "rps", "mean_cost", "concordance", "coverage")
_TITLES = {
    "held_out": "held out",
    "training_labels": "training labels",
    "predicted": "predicted now",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Monitored:
    """What was found in a table. `Monitoring` describes the frames; `values` are the new rows."""

    table: str
    n_rows: int
    columns: pd.DataFrame
    other_findings: list[str]
    predicted: pd.DataFrame | None
    scores: pd.DataFrame | None
    n_scored: int
    notes: list[str]
    summary: TrainingSummary | None
    values: pd.DataFrame
    schema: Schema

    @property
    def title(self) -> str:
        return f"{self.table}: {self.n_rows:,} rows, beside the model's training rows"

    @property
    def findings(self) -> list[str]:
        return [*self._column_findings(), *self.other_findings]

    def blocks(self) -> list[Block]:
        """Return the findings, and the tables in brief."""
        return [self._verdict(), self._column_table(in_full=False), *self._outcomes()]

    def page(self) -> str:
        blocks: list[Block] = [
            self._verdict(),
            Heading("Columns"),
            self._column_table(in_full=True),
        ]
        blocks.append(
            Paragraph(
                "Shift is the largest change in a share of the rows. Impact is how many levels "
                "that moves a prediction, on average. A column has drifted if its change is too "
                "large for chance and large enough to matter.",
                muted=True,
            )
        )
        blocks += self._pictures()
        if outcomes := list(self._outcomes()):
            blocks += [Heading("Predictions"), *outcomes]
        if self.notes:
            blocks += [Heading("Notes"), Bullets(list(map(str, self.notes)))]
        return html(self.title, blocks, wide=False)

    def _column_findings(self) -> list[str]:
        drifted = self.columns[self.columns["drifted"]]
        return [f"{name}: {finding}" for name, finding in drifted["finding"].items()]

    def _verdict(self) -> Callout:
        of_columns, n_checked = self._column_findings(), self.columns["shift"].count()
        if of_columns:
            headline = f"Drift in {len(of_columns):,} of the {len(self.columns):,} columns."
        elif self.other_findings:
            headline = "Drift in the model's results, though no column shows any."
        elif n_checked == len(self.columns):
            headline = "No drift was found."
        else:
            headline = (
                f"No drift was found, but only {n_checked:,} of the columns could be checked."
            )
        lines = [headline, *of_columns[:_MOST_FINDINGS], *self.other_findings]
        if self.scores is not None and self.scores["new"]["mae"] > self.scores["baseline"]["mae"]:
            lines.append("On these rows, the model's mae is worse than the baseline's.")
        if self.findings:
            lines.append(
                "If the table is wrong, correct it. If the world has changed, refit the model."
            )
        return Callout(lines)

    def _column_table(self, *, in_full: bool) -> TableBlock:
        shown = self.columns if in_full else self.columns.head(_MOST_PRINTED)
        caption = "The columns, by how much their shift moves the predictions"
        if len(shown) < len(self.columns):
            caption += f" (the first {len(shown)} of {len(self.columns):,})"
        rows = [
            [name, kind, _figure(shift, ".0%"), _figure(impact, ".3f"), "yes" if drifted else ""]
            for name, kind, shift, drifted, impact, _ in shown.itertuples()
        ]
        header = ["column", "kind", "shift", "impact", "drifted"]
        return TableBlock(caption, header, cells(rows), n_labels=2)

    def _outcomes(self) -> Iterator[Block]:
        if self.predicted is not None:
            yield _table("The share of the rows at each level", self.predicted, ".0%")
        if self.scores is not None:
            caption = f"Scores on {self.n_scored:,} labelled rows. The baseline predicts one level"
            if "coverage" in self.scores.index:
                caption += ", and coverage is of 90% intervals"
            yield _table(caption, self.scores[self.scores.index.isin(_MAIN_METRICS)], ".3f")

    def _pictures(self) -> Iterator[Block]:
        from ordinalkit.plots.shift import draw_distributions, draw_shares
        from ordinalkit.report.pictures import picture

        drifted = self.columns[self.columns["drifted"]]
        names = [name for name in drifted.index if name in self.values][:_MOST_PICTURES]
        for name in names if self.summary else ():
            assert self.summary is not None
            own, values = self.summary.columns[name], self.values[name].dropna()
            if values.empty:
                continue
            if own.kind in ("number", "duration"):
                cuts, below = own.histograms["values"]["cuts"], own.histograms["values"]["below"]
                draw = partial(draw_distributions, cuts=cuts, below=below, new=as_numbers(values))
            elif own.kind in CATEGORY_KINDS:
                shares = (
                    np.array(list(own.shares.values())),
                    own.shares_in(values, self.schema[name]),
                )
                before, now = (np.append(each, max(1 - each.sum(), 0)) for each in shares)
                draw = partial(
                    draw_shares, labels=[*own.shares, "(others)"], before=before, now=now
                )
            else:
                continue
            yield picture(
                f"{name}: {drifted['finding'][name]}", (6.4, 2.6), partial(draw, name=name)
            )


def _table(caption: str, frame: pd.DataFrame, form: str) -> TableBlock:
    frame = frame.dropna(axis="columns", how="all")
    rows = [[name, *(_figure(value, form) for value in row)] for name, *row in frame.itertuples()]
    header = [str(frame.index.name), *(_TITLES.get(name, name) for name in frame.columns)]
    return TableBlock(caption, header, cells(rows))


def _figure(value: float, form: str) -> str:
    return "-" if np.isnan(value) else format(value, form)
