"""Find an installed font for the characters that Matplotlib's own lacks, such as Chinese ones."""

import warnings
from contextlib import suppress
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from ordinalkit.core.messages import listing


def add_fallback_fonts(figure: Any) -> None:
    """Let a figure's text fall back on fonts that have its characters, or warn that none do."""
    texts = figure.findobj(Text)
    wanted = {ord(c) for text in texts for c in text.get_text() if not (c.isascii() or c.isspace())}
    if not wanted:
        return
    families = list(dict.fromkeys(family for text in texts for family in text.get_fontfamily()))
    for family in families:
        wanted -= _characters(font_manager.findfont(font_manager.FontProperties(family=[family])))
    added, lacking = _covering(frozenset(wanted))
    for text in texts if added else ():
        text.set_fontfamily([*text.get_fontfamily(), *added])
    if lacking:
        warnings.filterwarnings("ignore", rf"Glyph ({'|'.join(map(str, lacking))}) .* missing from")
        warnings.warn(
            f"No installed font has {listing(map(chr, sorted(lacking)), 3)}, so pictures show "
            "boxes there. Install one that does, such as Noto Sans CJK.",
            stacklevel=2,
        )


@cache
def _characters(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # a font that is damaged, or has gone
        return frozenset(FT2Font(path).get_charmap())
    return frozenset()


@cache
def _covering(wanted: frozenset[int]) -> tuple[list[str], frozenset[int]]:
    """Return font families that have some characters, and the characters that none has."""
    manager, families = font_manager.fontManager, []
    if wanted:  # Matplotlib lists the fonts once, and so misses those installed since
        for path in {*font_manager.findSystemFonts()} - {font.fname for font in manager.ttflist}:
            with suppress(OSError, RuntimeError):
                manager.addfont(path)
    upright = (font for font in manager.ttflist if font.style == "normal")
    for font in sorted(upright, key=lambda f: (f.weight != 400, "Sans" not in f.name, f.name)):
        if wanted and "Last Resort" not in font.name and wanted & _characters(font.fname):
            families.append(font.name)
            wanted -= _characters(font.fname)
    return families, wanted
