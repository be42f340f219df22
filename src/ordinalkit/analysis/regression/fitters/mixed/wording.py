"""What a summary says of random effects."""

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.fitters.mixed.components import CORRELATION, Components
from ordinalkit.analysis.regression.fitters.mixed.structure import INTERCEPT
from ordinalkit.core.links import LINKS
from ordinalkit.core.output.document import format_p_value
from ordinalkit.core.types import Floats
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.summary import RandomEffectsPart, describe_intervals

_FEW_GROUPS = 5
_LARGE = 20  # a variance, in those of the link


def headline(random: Components) -> list[str]:
    """Return lines on the groups and the method, and on the test of all the random effects."""
    groups = ", ".join(f"{count:,} of {name}" for name, count in random.n_groups.items())
    method = "Laplace approximation"
    if random.quadrature_points > 1:
        n_effects = sum(len(block["names"]) for block in random.blocks)
        grid = " x ".join([str(random.quadrature_points)] * n_effects)
        method = f"adaptive quadrature with {grid} points"
    statistic, p, is_bound = random.against_fixed
    test = (
        f"Against no random effects: boundary likelihood ratio {statistic:.3f}, "
        f"p {format_p_value(p, '<= ' if is_bound else '= ')}"
    )
    return [test] * (not np.isnan(p)) + [f"Groups: {groups}; {method}"]


def tables(table: pd.DataFrame, kind: str, *, has_scale: bool) -> dict[str, pd.DataFrame]:
    """Return the variance components for a document, by caption. `kind` describes intervals."""
    if not len(table):
        return {}
    table = table.set_axis([f"{term} | {group}" for group, term in table.index])
    pairs = {
        f"{column.removeprefix(CORRELATION)}, {name}": row[column]
        for name, row in table.iterrows()
        for column in table.filter(like=CORRELATION)
        if not np.isnan(row[column])
    }
    zeros = ["the scale is 1"] * has_scale
    zeros += ["the slopes' columns are 0"] * int(len(table) > table["icc"].count())
    caption = "Random effects" + (f", {kind}" if "lower" in table else "")
    if table["icc"].count():
        caption += " (icc: latent correlation within a group"
        caption += f", where {' and '.join(zeros)})" if zeros else ")"
    return {
        caption: table.loc[:, :"icc"].drop(columns="n_groups"),
        "Correlations of the random effects": pd.DataFrame({"correlation": pairs}),
    }


def cautions(random: Components, fit: FitRecord) -> list[str]:
    """Return what a reader must know of the random effects."""
    notes = singularities(random, fit)
    notes += [
        f"{group!r} has only {count} groups, so its variance is poorly known, and tends to be too "
        "small. Consider it as a fixed effect."
        for group, count in random.n_groups.items()
        if count < _FEW_GROUPS
    ]
    spread = LINKS[fit.layout.link].variance
    notes += [
        f"The rows of each {each.group!r} are nearly all alike, and then the approximations to the "
        "likelihood are poor. Treat its variance and the standard errors with care."
        for each in random.spreads(fit)
        if each.names == [INTERCEPT]
        and each.deviations[0] ** 2 > _LARGE * spread
        and not fit.scale_columns
    ]
    if fit.status == "stopped" and not LINKS[fit.layout.link].convex:
        notes.append(
            "With the cauchit link a group's effect can have two modes, and there the Laplace "
            "approximation fails. Try another link."
        )
    return notes


def singularities(random: Components, fit: FitRecord) -> list[str]:
    """Say what lies on the boundary, with the remedy."""
    notes = []
    for block, each in zip(random.blocks, random.spreads(fit), strict=True):
        if block["rank"] == len(each.names):
            continue
        text = block["text"]
        if block["rank"] == 0:
            notes.append(
                f"Singular fit: the variance of {text} is estimated as 0, since its groups "
                "differ no more than chance would make them. Dropping that term gives the same "
                "estimates."
            )
            continue
        cause = "one effect's variance is 0, or it follows from the others"
        if len(each.names) == 2 and each.deviations.all():
            cause = f"the correlation is estimated as {each.correlations[1, 0]:+.0f}"
        notes.append(
            f"Singular fit: in {text}, {cause}. The rows don't support so many parameters: "
            "drop a slope, or write || for effects that are not correlated."
        )
    return notes


def summary_part(
    random: Components, fit: FitRecord, confidence: float, limits: Floats | None, *, has_scale: bool
) -> RandomEffectsPart:
    """Return what the random effects add to a summary. `limits` are for all that is `profiled`."""
    n_fixed = len(fit.slopes) + len(fit.scales)
    variances = random.table(fit, None if limits is None else limits[n_fixed:])
    captioned = tables(variances, describe_intervals(confidence, limits), has_scale=has_scale)
    return RandomEffectsPart(variances, list(headline(random)), captioned, cautions(random, fit))
