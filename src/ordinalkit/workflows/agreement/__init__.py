"""Measure how far raters agree, and find their consensus."""

from ordinalkit.workflows.agreement.call import agreement

__all__ = ["agreement"]
