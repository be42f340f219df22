"""An item analysis's tables, as a paper has them."""

from collections.abc import Iterator

from ordinalkit.analysis.psychometrics.scales.scale import MODEL_NAMES, FittedScale
from ordinalkit.analysis.psychometrics.scales.study import Study
from ordinalkit.core.output.document import (
    Block,
    Callout,
    Cell,
    Paragraph,
    TableBlock,
    cells,
    format_p_value,
)
from ordinalkit.report.items.findings import findings
from ordinalkit.report.phrases import decimals, with_interval


def title(table: str, study: Study) -> str:
    """Say what was analysed."""
    responses = study.responses
    return f"{table}: {len(responses.items)} items, {responses.rows.counts.sum():,.0f} rows"


def summary(study: Study, lines: list[str]) -> list[Block]:
    """Return the findings, the reliability, the items, and any tests of DIF."""
    if (design := study.responses.rows.design) is not None:
        lines = [*lines, f"Design: {design.description}; {design.df:,.10g} df", *design.notes]
    return [
        Callout(findings(study)),
        *map(Paragraph, lines),
        _reliability(study),
        _items(study),
        *_dif(study),
    ]


def details(study: Study) -> list[Block]:
    """Return the factors and each scale's item response model."""
    return [*factors(study), *map(parameters, study.scales)]


def factors(study: Study) -> list[TableBlock]:
    """Return the rotated loadings and the factors' correlations, if there are several factors."""
    found, names = study.factors, study.factor_names
    if found.count == 1:
        return []
    rows = [
        [
            name,
            *(Cell(decimals(x), best=factor == home) for factor, x in enumerate(loadings)),
            decimals(loadings @ found.correlations @ loadings),
        ]
        for name, loadings, home in zip(
            study.responses.names, found.loadings, found.homes.tolist(), strict=True
        )
    ]
    between = [[n, *map(decimals, row)] for n, row in zip(names, found.correlations, strict=True)]
    caption = (
        "Loadings of the items as recorded: minimum residuals on the polychoric correlations, "
        "rotated by oblimin"
    )
    return [
        TableBlock(caption, ["", *names, "communality"], cells(rows)),
        TableBlock("Correlations between the factors", ["", *names], cells(between)),
    ]


def parameters(scale: FittedScale) -> TableBlock:
    """Return the discriminations and difficulties, with the items' fit."""
    n_cuts, rows = int(scale.responses.answers.n_levels.max()) - 1, []
    for name, fit in scale.item_fit.iterrows():
        own = scale.parameters.xs(name).itertuples()
        found = [f"{decimals(row.estimate)} ({decimals(row.std_error)})" for row in own]
        found += [""] * (n_cuts + 1 - len(found))
        rows.append([name, *found, decimals(fit["rmsea"], 3), _p_value(fit["p_value"])])
    caption = (
        f"The {MODEL_NAMES[scale.family]} of {scale.name}: discrimination a and difficulties b "
        "(standard errors), and item fit with Holm's adjustment. Log-likelihood "
        f"{scale.fit.log_likelihood:,.2f}"
    )
    header = ["", "a", *(f"b{cut + 1}" for cut in range(n_cuts)), "RMSEA", "p"]
    return TableBlock(caption, header, cells(rows))


def _reliability(study: Study) -> TableBlock:
    rows = [
        [
            scale.name,
            len(scale.items),
            *(with_interval(row) for _, row in scale.reliability.iterrows()),
            decimals(scale.marginal_reliability),
        ]
        for scale in study.scales
    ]
    caption = (
        f"Reliability ({100 * study.scales[0].confidence:g}% interval). Alpha is that of the sum. "
        "Ordinal alpha and omega describe the latent responses, and overstate the sum's. The last "
        "is that of the model's score"
    )
    header = ["scale", "items", "alpha", "ordinal alpha", "omega", "marginal"]
    return TableBlock(caption, header, cells(rows))


def _items(study: Study) -> TableBlock:
    rows = [
        [
            Cell(item.name, subtitle="" if item.label == item.name else item.label),
            scale.name,
            "yes" if row.reversed else "",
            f"{row.n:,}",
            *map(decimals, (row.item_rest, row.alpha_without, row.loading)),
            f"{decimals(row.discrimination)} ({decimals(row.discrimination_std_error)})",
        ]
        for scale in study.scales
        for item, row in zip(scale.responses.items, scale.items.itertuples(), strict=True)
    ]
    caption = (
        "The items, after turning: the correlation with the rest of the scale, alpha without the "
        f"item, and its discrimination in the {MODEL_NAMES[study.scales[0].family]}"
    )
    header = ["item", "scale", "turned", "n", "item-rest", "alpha without", "loading"]
    return TableBlock(caption, [*header, "discrimination (SE)"], cells(rows), n_labels=3)


def _dif(study: Study) -> Iterator[TableBlock]:
    if study.dif is None or (groups := study.scales[0].groups) is None:
        return
    rows = [
        [
            Cell(row.Index, best=row.flagged),
            "-" if row.group is None else row.group,
            decimals(row.statistic, 1),
            decimals(row.df, 0),
            _p_value(row.p_value),
            decimals(row.difference),
            decimals(row.effect_size),
        ]
        for row in study.dif.itertuples()
    ]
    caption = (
        f"Differential item functioning against {groups.column} = {groups.names[0]}: "
        "likelihood-ratio tests with Holm's adjustment. The difference is the mean gap in the "
        "turned answer at equal traits, and the effect size its absolute size in SDs"
    )
    header = ["item", "group", "χ²", "df", "p", "difference", "effect size"]
    yield TableBlock(caption, header, cells(rows), n_labels=2)
    rows = [
        [scale.name, row.Index, f"{row.n:,}", decimals(row.mean), decimals(row.std_dev)]
        for scale in study.scales
        if scale.dif
        for row in scale.dif.groups.itertuples()
    ]
    header = ["scale", groups.column, "n", "mean", "SD"]
    yield TableBlock("Each group's trait, allowing for DIF", header, cells(rows), n_labels=2)


def _p_value(value: float) -> str:
    return format_p_value(value) if value == value else "-"
