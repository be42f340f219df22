"""Differential item functioning (DIF), by likelihood-ratio tests (Thissen and others, 1993).

The groups' traits differ in mean and variance. An item is tested by giving each group its own
parameters for it, with the other items as anchors. The anchors are purified: the items with the
clearest DIF are freed for good, and the rest are tested again.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.analysis.psychometrics.scales.responses import Responses
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.multiple_testing import holm
from ordinalkit.solvers.item_response import curves
from ordinalkit.solvers.item_response.answers import Answers
from ordinalkit.solvers.item_response.fit import ItemFit, fit_items
from ordinalkit.solvers.item_response.likelihood import log_prior

SIGNIFICANCE = 0.05


class GroupedRows(NamedTuple):
    """The column `by`: each row's group, or −1. The first group is the reference."""

    column: str
    codes: Ints
    names: list[Any]


class Dif(NamedTuple):
    """A row for each item, and each group's trait in the reference group's units."""

    items: pd.DataFrame
    groups: pd.DataFrame


class _Version(NamedTuple):
    """An item in one group, or in all if that is None, with the ranks that have answers there."""

    item: int
    group: int | None
    used: Ints


class _Model(NamedTuple):
    fit: ItemFit
    versions: list[_Version]
    #: The sum of the generalized design effects of its parameters.
    effective_size: float


def differential_functioning(
    responses: Responses, family: str, start: list[Floats], groups: GroupedRows
) -> Dif:
    """Test every item. `start` has the items' parameters in a fit that ignores the groups."""
    models, size = _Models(responses, family, start, groups), len(start)
    freed: frozenset[int] = frozenset()
    while True:
        tests = np.array([models.test(item, freed) for item in range(size)])
        p_values = holm(tests[:, 2])
        found = [
            i for i in np.argsort(-tests[:, 0]) if p_values[i] < SIGNIFICANCE and i not in freed
        ]
        clearest = [int(i) for i in found if tests[i, 0] >= 0.7 * tests[found[0], 0]]
        if not (added := clearest[: (size - 1) // 2 - len(freed)]):  # most stay anchors
            break
        freed |= set(added)
    effects = [models.effect(item, freed) for item in range(size)]
    index = pd.Index(responses.names, name="item")
    table = pd.DataFrame(tests, index, ["statistic", "df", "p_unadjusted"])
    table.insert(2, "p_value", p_values)
    table = table.join(pd.DataFrame(effects, index, ["effect_size", "difference", "group"]))
    means, log_sds = models.with_freed(freed).fit.groups.T
    counts = np.bincount(groups.codes + 1, responses.rows.counts)[1:].round().astype(int)
    traits = {"n": counts, "mean": means, "std_dev": np.exp(log_sds)}
    return Dif(
        table.assign(flagged=p_values < SIGNIFICANCE),
        pd.DataFrame(traits, pd.Index(groups.names, name=groups.column)),
    )


@dataclass(eq=False)
class _Models:
    """The multiple-group models, each fitted once, by the set of items that it frees."""

    responses: Responses
    family: str
    start: list[Floats]
    groups: GroupedRows
    _fitted: dict[frozenset[int], _Model] = field(default_factory=dict)

    def test(self, item: int, freed: frozenset[int]) -> tuple[float, float, float]:
        """Return the statistic, its degrees of freedom and its p-value.

        With a survey design, the statistic is scaled as by Satorra and Bentler (2001).
        """
        small, large = self.with_freed(freed - {item}), self.with_freed(freed | {item})
        n_groups = sum(len(self._used(item, group)) > 0 for group in range(len(self.groups.names)))
        df = (n_groups - 1) * len(self._used(item, None))
        if df <= 0 or len(self._used(item, None)) < 2:
            return np.nan, np.nan, np.nan
        statistic = max(2 * (large.fit.log_likelihood - small.fit.log_likelihood), 0)
        statistic /= self._williams_factor(item)
        if (design := self.responses.rows.design) is None:
            return statistic, df, special.chdtrc(df, statistic)
        sizes = len(small.fit.parameters), len(large.fit.parameters)
        scaling = (large.effective_size - small.effective_size) / max(sizes[1] - sizes[0], 1)
        average = large.effective_size / sizes[1]
        # The difference is noisy, so it may not fall below what the weights alone account for.
        least = np.fmax(average / 2, np.fmin(average, self.responses.weighting_effect))
        statistic /= np.fmax(scaling, least)
        return statistic, df, special.fdtrc(df, df * design.df, statistic / df)

    def effect(self, item: int, freed: frozenset[int]) -> tuple[float, float, Any]:
        """Compare the groups' expected answers at equal traits, as in Meade (2010).

        Return the mean absolute gap in the item's standard deviations, and the signed gap in its
        own units, for the group that is furthest from the reference, and that group's name.
        """
        model = self.with_freed(freed | {item})
        nodes, values = model.fit.likelihood.nodes, self.responses.used_values[item]
        expected = {
            version.group: curves.probabilities(self.family, own, nodes) @ values[version.used]
            for version, own in zip(model.versions, model.fit.items, strict=True)
            if version.item == item
        }
        shares = self.responses.polychoric.shares[item, : len(values)]
        std_dev, found = np.sqrt(shares @ (values - shares @ values) ** 2), []
        for group in range(len(self.groups.names)):
            if len(used := self._used(item, group)) == 1:
                expected[group] = np.full(len(nodes), values[used[0]])
            if group and 0 in expected and group in expected:
                density = np.exp(log_prior(nodes, *model.fit.groups[group]))
                gap = expected[group] - expected[0]
                found.append(
                    (
                        float(density @ abs(gap) / std_dev),
                        float(density @ gap),
                        self.groups.names[group],
                    )
                )
        return max(found, key=lambda each: each[0], default=(np.nan, np.nan, None))

    def with_freed(self, freed: frozenset[int]) -> _Model:
        if freed not in self._fitted:
            if len(self._fitted) > 2 * len(self.start):  # each holds its rows
                del self._fitted[next(each for each in self._fitted if each)]
            self._fitted[freed] = self._fit(freed)
        return self._fitted[freed]

    def _williams_factor(self, item: int) -> float:
        """Return Williams's (1976) correction for the item's table of groups by levels."""
        ranks, codes = self.responses.answers.ranks[:, item], self.groups.codes
        rows = (ranks >= 0) & (codes >= 0)
        counts, factor = self.responses.rows.counts[rows], 1.0
        for own in ranks[rows], codes[rows]:
            margin = np.bincount(own, counts)
            margin = margin[margin > 0]
            factor *= (np.sum(counts.sum() / margin) - 1) / (len(margin) - 1)
        return 1 + factor / (6 * counts.sum())

    def _used(self, item: int, group: int | None) -> Ints:
        rows = self.groups.codes >= 0 if group is None else self.groups.codes == group
        return np.flatnonzero(np.bincount(self.responses.answers.ranks[rows, item] + 1)[1:])

    def _fit(self, freed: frozenset[int]) -> _Model:
        codes, rows = self.groups.codes, self.responses.rows
        versions = [
            _Version(item, group, used)
            for item in range(len(self.start))
            for group in (range(len(self.groups.names)) if item in freed else [None])
            if len(used := self._used(item, group)) > 1
        ]
        columns = []
        for item, group, used in versions:
            ranks = self.responses.answers.ranks[:, item]
            applies = (ranks >= 0) & (codes >= 0 if group is None else codes == group)
            columns.append(np.where(applies, np.searchsorted(used, ranks), -1).astype(np.int8))
        answers = Answers(np.array(columns).T, np.array([len(each.used) for each in versions]))
        base = self.with_freed(frozenset()) if freed else None
        fit = fit_items(
            self.family,
            answers,
            rows.weights * (codes >= 0),
            [self._starting_values(version, base) for version in versions],
            np.maximum(codes, 0),
            base.fit.groups if base else None,
        )
        size = float(len(fit.parameters))
        if rows.design is not None:
            meat = rows.design.variance(fit.likelihood.row_scores(fit.point))
            size = float(np.sum(fit.inverse_information * meat))
        return _Model(fit, versions, size)

    def _starting_values(self, version: _Version, base: _Model | None) -> Floats:
        known = self.start[version.item]
        ranks = np.arange(len(known))
        for other, parameters in zip(base.versions, base.fit.items, strict=True) if base else ():
            if other.item == version.item:
                known, ranks = parameters, other.used
        return np.append(known[np.searchsorted(ranks, version.used[:-1])], known[-1])
