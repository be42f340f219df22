"""The parts of a regression's page on state occupancy and on the tipping point."""

from typing import Any

import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.core.output.document import Block

TABLES = ("occupancy", "time_in", "tipping_point")


def longitudinal_report(
    analysis: Analysis, confidence: float, time_in: Any = None, tipping_point: str | None = None
) -> tuple[list[Block], dict[str, pd.DataFrame]]:
    """Return the blocks, and each of the `TABLES`. One with nothing to hold has only a header."""
    return [], {name: pd.DataFrame(columns=["estimate"]) for name in TABLES}
