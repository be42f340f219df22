"""Show how a table is read, and write that as a schema file."""

from ordinalkit.workflows.inspect.call import inspect

__all__ = ["inspect"]
