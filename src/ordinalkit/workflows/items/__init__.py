"""Build and check scales from a table's items."""

from ordinalkit.workflows.items.call import item_analysis

__all__ = ["item_analysis"]
