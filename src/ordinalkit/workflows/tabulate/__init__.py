"""Describe a table's ordered items, overall or by group."""

from ordinalkit.workflows.tabulate.call import tabulate

__all__ = ["tabulate"]
