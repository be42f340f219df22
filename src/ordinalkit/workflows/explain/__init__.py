"""Say how far each column moves a row's predicted level."""

from ordinalkit.workflows.explain.explaining import explain

__all__ = ["explain"]
