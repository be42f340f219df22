"""Linear combinations of the coefficients: between categories, or as the user writes them."""

import re
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.syntax import Node, parse
from ordinalkit.analysis.regression.formulas.terms import one_sided
from ordinalkit.analysis.regression.post_estimation import grid
from ordinalkit.analysis.regression.post_estimation.tests import by_wald
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.types import Floats
from ordinalkit.inference.estimates import (
    critical_value,
    fit_table,
    wald_table,
    with_odds_ratios,
)
from ordinalkit.inference.multiple_testing import holm
from ordinalkit.inference.record import FitRecord

MAX_CELLS = 200

_MOST_WITHIN = 30  # of a number's values, after a bar


def contrasts(analysis: Analysis, term: Any, at: Any, confidence: float) -> pd.DataFrame:
    """Compare each two cells of a term on the latent scale, within each combination of `at`."""
    critical_value(confidence)
    given: dict[str, Any] = grid.read_values(analysis, at)
    names, within = term_columns(analysis, term)
    for name in within:
        if given.setdefault(name, grid.few_values(analysis, name, _MOST_WITHIN)) is None:
            raise ValueError(
                f"{name!r} holds numbers. Give the values to compare within, as in "
                + argument("at", {name: [1, 2]})
                + "."
            )
    cells = {name: given.pop(name, grid.usual_values(analysis, name)) for name in names}
    for name, values in cells.items():
        if name not in analysis.designs.location.inputs:
            raise ValueError(f"{name!r} has no fixed effect. Use average_effects for it.")
        if values is None:
            raise ValueError(
                f"{name!r} holds numbers, so it has no categories to compare. Give values, as in "
                + argument("at", {name: [1, 2]})
                + ", or write factor() around it in the formula."
            )
    groups = grid.read_at(analysis, given)[0]
    shown, typed = grid.read_at(analysis, given | cells)
    count = len(shown) // len(groups)
    if not 2 <= count <= MAX_CELLS:
        raise ValueError(
            f"Contrasts need 2 to {MAX_CELLS} cells to compare; {term!r} has {count:,}."
        )
    labels = [":".join(map(str, row)) for row in shown[list(cells)].itertuples(index=False)]

    tables = []
    for group, start in enumerate(range(0, len(shown), count)):
        means = [mean_row(analysis, typed, start + i) for i in range(count)]
        table = _pairs(analysis.fit, means, labels, confidence)
        for place, name in enumerate(groups):
            table.insert(place, f"{name}_at" if name in table else name, groups[name][group])
        tables.append(table)
    table = pd.concat(tables)
    grid.warn_unknown(int(table["estimate"].isna().sum()))
    return table


def term_columns(analysis: Analysis, term: Any) -> tuple[list[str], list[str]]:
    """Return the columns whose cells a term compares, and those after its bar."""
    tree, within = one_sided(term, analysis.designs.inputs.__contains__), []
    if (bar := tree.parts[-1]).kind == "chain" and bar.value == ("|",):
        tree, within = bar.parts[0], bar.parts[1].columns()
    return list(map(analysis.find, tree.columns())), list(map(analysis.find, within))


def mean_row(analysis: Analysis, values: pd.DataFrame, row: int) -> Floats:
    """Return the mean of the design's rows, and then of their offsets, with some values put in."""
    design, (shares, settings) = analysis.designs.location, grid.with_nested(analysis, values, row)
    reads = map(design.columns_of, [*design.terms.values(), design.offsets])
    others_cancel = all(own <= set(settings) or own.isdisjoint(settings) for own in reads)
    samples = [(one.sample.X, one.sample.shares) for one in analysis.each]
    if others_cancel:
        samples = [(analysis.sample.X.iloc[:1], np.ones(1))]
    means = np.zeros(len(design.names) + 1)
    for (data, weights), place in product(samples, range(len(settings))):
        changed = grid.check_complete(analysis, grid.with_values(data, settings, place))
        X, offset = design.matrix(changed)
        means += shares[place] * np.append(weights @ X, 0 if offset is None else weights @ offset)
    return means / len(samples)


def _pairs(
    fit: FitRecord, means: list[Floats], labels: list[str], confidence: float
) -> pd.DataFrame:
    layout, names, weights, shifts = fit.layout, [], [], []
    by_cut = np.ptp(means, axis=0)[layout.nonproportional].any()
    for i, j in combinations(range(len(means)), 2):
        difference = means[j] - means[i]
        cuts = [f" [{cut}]" for cut in fit.cut_names] if by_cut else [""]
        names += [f"{labels[j]} - {labels[i]}{cut}" for cut in cuts]
        weights += list(layout.slopes_at_cuts(difference[:-1])[: len(cuts)])
        shifts += [difference[-1]] * len(cuts)
    gradients = np.array(weights)
    found = fit.estimates_of(gradients @ fit.estimates[: layout.size] + shifts, gradients)
    known = ~np.isnan(found.value)
    jointly = 1 - (1 - confidence) / max(known.sum(), 1)
    table = fit_table(fit, found, pd.Index(names, name="contrast"), jointly)
    table["p_unadjusted"] = table["p_value"]
    table["p_value"] = holm(table["p_value"].to_numpy())
    return with_odds_ratios(table, known) if layout.link == "logit" else table


def hypothesis(fit: FitRecord, text: Any, confidence: float) -> pd.DataFrame:
    """Test linear equations in the parameters: each alone and, if there are several, jointly."""
    lines = list(text) if isinstance(text, list | tuple) else [text]
    if not lines or not all(isinstance(line, str) and line.strip() for line in lines):
        raise ValueError(f'A hypothesis must be text, such as "a - b = 0"; got {text!r}.')
    places = {fit.names[i]: int(i) for i in fit.listed}
    # Names hold spaces and signs of their own, so they are found first, the longest before others.
    names = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    pattern = re.compile(rf"`({names})`|(?<![\w.])({names})(?![\w.])")

    def unmasked(masked: str) -> str:
        return re.sub(r"__(\d+)__", lambda found: fit.names[int(found[1])], masked).strip()

    def linear(node: Node) -> Floats:
        if node.kind != "column":
            return _combined(node, [linear(part) for part in node.parts], fit.layout.size + 1)
        if not (found := re.fullmatch(r"__(\d+)__", node.value)):
            raise ValueError(
                f"The model has no coefficient {node.value!r}. {suggestion(node.value, places)}"
            )
        return np.eye(1, fit.layout.size + 1, int(found[1]))[0]

    masked = pattern.sub(lambda found: f"__{places[found[1] or found[2]]}__", ";".join(lines))
    equations = {}
    for equation in filter(str.strip, re.split("[,;]", masked)):
        sides = re.split("==?", equation)
        try:
            trees = [parse(side) for side in [*sides, "0"][: max(len(sides), 2)]]
        except ValueError:
            raise _not_linear(
                f" Got {unmasked(equation)!r}; the names are {listing(places)}."
            ) from None
        vectors = [linear(tree) for tree in trees]
        if len(vectors) > 2 or not (vectors[0] - vectors[1])[:-1].any():
            raise _not_linear(f" Got {unmasked(equation)!r}; the names are {listing(places)}.")
        equations[unmasked(equation)] = vectors[0] - vectors[1]
    if not equations:
        raise _not_linear()

    stacked = np.array(list(equations.values()))
    weights, constants = stacked[:, :-1], stacked[:, -1]
    if weights[:, ~fit.free[: fit.layout.size]].any():
        raise ValueError(f"The hypothesis needs what is aliased: {listing(fit.aliased)}.")
    found = fit.combinations(weights, constants)
    table = wald_table(found, pd.Index(list(equations), name="hypothesis"), confidence)
    table = table.assign(df=1, test=np.where(found.df < np.inf, "Wald t", "Wald z"))
    if np.any(found.df < np.inf):
        table["denominator_df"] = found.df
    if len(table) > 1:
        joint = by_wald(fit, weights, -constants)
        table.loc["jointly"] = pd.Series(joint._asdict())
    return table.infer_objects()


def _combined(node: Node, parts: list[Floats], size: int) -> Floats:
    """Work out a node from its parts. A value is a weight for each parameter, then a constant."""
    if node.kind == "constant" and isinstance(node.value, float) and np.isfinite(node.value):
        return np.eye(1, size, size - 1)[0] * node.value
    if node.kind == "group" or (node.kind == "prefix" and node.value != "!"):
        return -parts[0] if node.value == "-" else parts[0]
    if node.kind != "chain":
        raise _not_linear()
    value = parts[0]
    for sign, part in zip(node.value, parts[1:], strict=True):
        if sign in ("+", "-"):
            value = value + part if sign == "+" else value - part
        elif sign == "*" and not value[:-1].any():
            value = value[-1] * part
        elif not part[:-1].any() and (sign == "*" or (sign == "/" and part[-1])):
            value = value * part[-1] if sign == "*" else value / part[-1]
        else:
            raise _not_linear()
    return value


def _not_linear(more: str = "") -> ValueError:
    return ValueError(
        'A hypothesis is a linear equation in the coefficients, such as "a - 2 * b = 0", or '
        f"several with commas between them.{more}"
    )
