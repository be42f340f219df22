"""Rank tuned models on one table."""

from ordinalkit.workflows.compare.ranking import compare
from ordinalkit.workflows.compare.result import FILES

__all__ = ["FILES", "compare"]
