"""A document as one self-contained page. `ordinalkit.core.output.document` has its other forms."""

from base64 import b64encode
from collections.abc import Sequence

from ordinalkit.core.output.document import Block


def html(title: str, blocks: Sequence[Block], *, wide: bool = True) -> str:
    """Return one self-contained page: `wide` for large tables, or else a column of prose."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader("ordinalkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["base64"] = lambda data: b64encode(data).decode()
    kinds = [(type(block).__name__, block) for block in blocks]
    return pages.get_template("document.html").render(title=title, blocks=kinds, wide=wide)
