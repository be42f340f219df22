"""Ordinal regression by formula, from a table."""

from ordinalkit.workflows.regress.call import regress

__all__ = ["regress"]
