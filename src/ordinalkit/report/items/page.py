"""An item analysis as one self-contained page."""

from functools import partial

from ordinalkit.analysis.psychometrics.scales.study import Study
from ordinalkit.core.output.document import Block, Bullets, Heading, Picture
from ordinalkit.report.items import tables


def page(title: str, study: Study, lines: list[str], notices: list[str]) -> str:
    """Return the findings and the tables, with pictures of the factors and of each scale."""
    from ordinalkit.plots import items, style
    from ordinalkit.report.document import html

    def picture(caption: str, draw: partial) -> Picture:
        return Picture(caption, "", style.png(draw(on_page=True)[0].figure, dpi=100), alt=caption)

    blocks: list[Block] = [*tables.summary(study, lines), Heading("Factors")]
    caption = "Parallel analysis: a factor counts while its eigenvalue is above that of chance"
    blocks.append(picture(caption, partial(items.draw_scree, study)))
    if study.factors.count > 1:
        caption = "Rotated loadings. An item that runs against its factor has a negative one"
        blocks += [picture(caption, partial(items.draw_loadings, study)), *tables.factors(study)]
    for scale in study.scales:
        blocks += [Heading(f"The model of {scale.name}"), tables.parameters(scale)]
        caption = "Information: where on the trait the scale measures well, and what each item adds"
        blocks.append(picture(caption, partial(items.draw_information, [scale])))
        curves = [(scale, place) for place in range(len(scale.items))]
        for start in range(0, len(curves), items.MOST_CURVES):
            shown = curves[start : start + items.MOST_CURVES]
            caption = "Response curves: the probability of each level, by the trait"
            blocks.append(picture(caption, partial(items.draw_curves, shown)))
    if notices:
        blocks += [Heading("Notes"), Bullets(list(dict.fromkeys(notices)))]
    return html(title, blocks)
