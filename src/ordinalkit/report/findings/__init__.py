"""What a comparison found: the workflow fills these in, and `report.comparison` shows them."""

from ordinalkit.report.findings.entities import entity_columns
from ordinalkit.report.findings.evidence import (
    Diagnostics,
    FlagAdvice,
    IntervalQuality,
    OddsRatios,
    Probabilities,
    SavedModel,
    Segments,
)
from ordinalkit.report.findings.leaderboard import Leaderboard, Standing
from ordinalkit.report.findings.parameters import describe_parameters, short_names

__all__ = [
    "Diagnostics",
    "FlagAdvice",
    "IntervalQuality",
    "Leaderboard",
    "OddsRatios",
    "Probabilities",
    "SavedModel",
    "Segments",
    "Standing",
    "describe_parameters",
    "entity_columns",
    "short_names",
]
