"""What a comparison found: the workflow fills these in, and `report.comparison` shows them."""

from ordinalkit.report.findings.evidence import (
    Diagnostics,
    IntervalQuality,
    OddsRatios,
    Probabilities,
    Segments,
)
from ordinalkit.report.findings.leaderboard import Leaderboard, Standing
from ordinalkit.report.findings.parameters import describe_parameters, short_names

__all__ = [
    "Diagnostics",
    "IntervalQuality",
    "Leaderboard",
    "OddsRatios",
    "Probabilities",
    "Segments",
    "Standing",
    "describe_parameters",
    "short_names",
]
