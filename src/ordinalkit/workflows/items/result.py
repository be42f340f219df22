"""The result of `item_analysis`."""

import os
import warnings
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.scales.choices import Choices
from ordinalkit.analysis.psychometrics.scales.factors import Factors
from ordinalkit.analysis.psychometrics.scales.scoring import describe, read_ranks, score_rows
from ordinalkit.analysis.psychometrics.scales.study import Study
from ordinalkit.core.arguments import check_choice
from ordinalkit.core.output.document import Block
from ordinalkit.core.types import Array
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.report.items import page, tables
from ordinalkit.workflows.documents import DOCUMENT_FILES, DocumentResult

if TYPE_CHECKING:  # scikit-learn is slow to import
    from ordinalkit.analysis.psychometrics.scales.scorer import ScaleScorer

_TABLES = ("reliability", "items", "parameters", "item_fit", "loadings", "correlations", "dif")
_MODEL_FILE = "model.skops"
FILES = (*DOCUMENT_FILES, *(f"{name}.csv" for name in _TABLES), _MODEL_FILE)
_DIF_COLUMNS = ["statistic", "df", "p_value", "effect_size"]


class Source(NamedTuple):
    """What the user gave, the table that was read from it, and lines on the rows in use."""

    data: Any
    table: Table
    choices: Choices
    lines: list[str]


class ItemAnalysis(DocumentResult):
    """What `item_analysis` returns. It prints as a report, and shows as HTML in a notebook.

    With several scales, its tables hold all of them, and `scales` has a result for each.
    """

    def __init__(self, study: Study, source: Source) -> None:
        self._study, self._source = study, source

    @cached_property
    def scales(self) -> dict[str, "ItemAnalysis"]:
        """Each scale's own result, by its name: the stem of its items' names, or ``scale_1``."""
        if len(self._study.scales) == 1:
            return {self._study.scales[0].name: self}
        found = {}
        for scale in self._study.scales:
            homes = np.zeros(len(scale.loadings), dtype=np.intp)
            alone = replace(
                self._study,
                responses=scale.responses,
                factors=Factors(scale.loadings[:, None], np.eye(1), homes),
                eigenvalues=None,
                scales=[scale],
                factor_names=[scale.name],
            )
            found[scale.name] = ItemAnalysis(alone, self._source)
        return found

    @cached_property
    def reliability(self) -> pd.DataFrame:
        """``alpha``, ``ordinal_alpha`` and ``omega``; with several scales, under each one's name.

        The last two describe the latent responses, and overstate the reliability of a sum.
        """
        found = {scale.name: scale.reliability for scale in self._study.scales}
        return pd.concat(found, names=["scale"]) if len(found) > 1 else found.popitem()[1]

    @cached_property
    def items(self) -> pd.DataFrame:
        """A row for each item of a scale.

        The columns are ``scale``, ``reversed``, ``n``, ``item_rest``, ``alpha_without``,
        ``loading``, ``discrimination`` and ``discrimination_std_error``, all after turning.
        """
        found = {scale.name: scale.items for scale in self._study.scales}
        return pd.concat(found, names=["scale"]).reset_index("scale")

    @property
    def unplaced(self) -> list[str]:
        """The items that fit no scale."""
        return self._study.unplaced

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """The polychoric correlations: of one scale's items as turned, or of all as recorded."""
        scales = self._study.scales
        responses = scales[0].responses if len(scales) == 1 else self._study.responses
        index = pd.Index(responses.names, name="item")
        return pd.DataFrame(responses.polychoric.matrix, index, responses.names)

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """A column for each factor: of one scale's items as turned, or of all as recorded."""
        study = self._study
        if study.factors.count == 1:
            return self.items[["loading"]].set_axis(study.factor_names, axis="columns")
        index = pd.Index(study.responses.names, name="item")
        return pd.DataFrame(study.factors.loadings, index, study.factor_names)

    @cached_property
    def factor_correlations(self) -> pd.DataFrame:
        """The correlations between the rotated factors."""
        names = self._study.factor_names
        return pd.DataFrame(self._study.factors.correlations, names, names)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """Each item's discrimination and the difficulty of each cut, with errors and intervals."""
        return pd.concat([scale.parameters for scale in self._study.scales])

    @cached_property
    def item_fit(self) -> pd.DataFrame:
        """Each item's chi-squared ``statistic``, ``df``, Holm's ``p_value``, and ``rmsea``."""
        return pd.concat([scale.item_fit for scale in self._study.scales])

    @property
    def log_likelihood(self) -> float:
        """The item response model's marginal log-likelihood, summed over the scales."""
        return sum(scale.fit.log_likelihood for scale in self._study.scales)

    @cached_property
    def dif(self) -> pd.DataFrame | None:
        """With `by`, each item's likelihood-ratio test of differential item functioning.

        ``p_value`` has Holm's adjustment over all the items, and ``flagged`` is whether it is
        below 0.05. Of the ``group`` that differs most from the largest, ``difference`` is the mean
        gap in the expected answer at equal traits, and ``effect_size`` is the mean absolute gap in
        the item's standard deviations.
        """
        return self._study.dif

    @cached_property
    def model(self) -> "ScaleScorer":
        """The scales as an estimator, for `save` and `predict_table`. It holds no answers."""
        from ordinalkit.analysis.psychometrics.scales.scorer import ScaleScorer

        items = self.items
        scorer = ScaleScorer(
            items=items.index.tolist(),
            reverse=items.index[items["reversed"]].tolist(),
            factors=len(self._study.scales),
            family=self._source.choices.family,
        )
        return scorer.store(self._study)

    def scores(self, data: Any = None, **reading: Any) -> pd.DataFrame:
        """Return each person's ``score``, its ``std_error``, and the ``mean`` of their answers.

        A score is the posterior mean of a trait that has mean 0 and standard deviation 1. With
        several scales, each column's name begins with its scale's.

        Parameters
        ----------
        data : data frame, or a file's path, optional
            New people. By default, every row of the table that was analysed.
        **reading
            For `data`, as in `read_table`.
        """
        if data is None:
            data, columns = self._source.data, self._own_scores()
        else:
            table = open_table(data, ReadOptions(**reading), may_lack_columns=True)
            scales = [describe(scale) for scale in self._study.scales]
            columns = score_rows(scales, read_ranks(table, scales))
            for notice in table.notices:
                warnings.warn(notice, stacklevel=2)
        scores = pd.DataFrame(columns)
        has_index = isinstance(data, pd.DataFrame) and len(data) == len(scores)
        return scores.set_axis(data.index) if has_index else scores

    def scored_table(self) -> pd.DataFrame:
        """Return the table that was analysed with its `scores` added, ready for `regress`."""
        from ordinalkit.workflows.inputs import extended

        table, n_notices = self._source.table, len(self._source.table.notices)
        frame = extended(self._source.data, table, self._own_scores())
        for notice in table.notices[n_notices:]:
            warnings.warn(notice, stacklevel=2)
        return frame

    def plot(self, kind: str = "curves", *, ax: Any = None) -> Any:
        """Draw the items' "curves", each scale's "information", the "loadings" or the "scree" plot.

        Parameters
        ----------
        kind : {"curves", "information", "loadings", "scree"}
        ax : Axes, or one for each panel, optional
        """
        from ordinalkit.plots import items

        check_choice("kind", kind, items.PLOTS)
        return items.PLOTS[kind](self._study, ax)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a page, the tables as CSV, Markdown and LaTeX, and the scales as model.skops.

        No file holds a person's answers or scores. All are replaced, or none.
        """
        from ordinalkit.persistence.model_files import save

        found = {f"{name}.csv": getattr(self, name) for name in _TABLES}
        if self.dif is None:  # so that no earlier run's tests are left beside these results
            found["dif.csv"] = pd.DataFrame(columns=_DIF_COLUMNS, index=pd.Index([], name="item"))
        self._save(folder, self._source.data, found, {_MODEL_FILE: partial(save, self.model)})

    def _own_scores(self) -> dict[str, Array]:
        ranks = {item.name: item.ranks for item in self._study.responses.items}
        return score_rows([describe(scale) for scale in self._study.scales], ranks)

    def _title(self) -> str:
        return tables.title(self._source.table.name, self._study)

    def _printed(self) -> list[Block]:
        return tables.summary(self._study, self._source.lines)

    def _blocks(self) -> list[Block]:
        return [*self._printed(), *tables.details(self._study)]

    def _page(self) -> str:
        source = self._source
        return page.page(self._title(), self._study, source.lines, source.table.notices)
