"""The call behind ``ordinalkit monitor``."""

from ordinalkit.workflows.monitor.call import monitor

__all__ = ["monitor"]
