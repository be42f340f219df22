"""Tune and fit one model on a table."""

from ordinalkit.workflows.fit.call import fit_table

__all__ = ["fit_table"]
