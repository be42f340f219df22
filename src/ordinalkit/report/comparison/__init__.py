"""What ``ordinalkit compare`` shows. `page` lists the sections, and each has a file."""

from ordinalkit.report.comparison.leaderboard import leaderboard_html, leaderboard_text
from ordinalkit.report.comparison.page import render

__all__ = ["leaderboard_html", "leaderboard_text", "render"]
