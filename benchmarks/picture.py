"""The README's picture: the time of a search on each dataset, ours and the peer's."""

from pathlib import Path

from benchmarks.table import Row
from ordinalkit.plots import style


def draw(rows: list[Row], path: Path) -> None:
    ax = style.new_axes(size=(6.6, 3.2))
    rows = sorted(rows, key=lambda row: -row.peer.seconds)
    names = [row.work.rpartition(", ")[2] for row in rows]
    ours, peer = [row.ours.seconds for row in rows], [row.peer.seconds for row in rows]
    ax.hlines(names, ours, peer, color=style.MUTED, linewidth=1, zorder=1)
    ax.scatter(ours, names, color=style.BLUE, label="ordinalkit")
    ax.scatter(peer, names, color=style.ACCENT, marker="s", label="skordinal 0.2.0")
    for place, row in enumerate(rows):
        middle = (row.ours.seconds * row.peer.seconds) ** 0.5
        ax.text(middle, place + 0.12, f"{row.ratio:,.0f}×", ha="center", fontsize=9)
    ax.set(xscale="log", xlabel="Seconds for a 7 × 7 SVORIM search, one thread")
    ax.set_ylim(-0.5, len(rows) - 0.3)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.legend(frameon=False, loc="upper right")
    style.tidy(ax)
    path.write_bytes(style.png(ax.figure))
