"""Apply a saved model to a new table."""

from ordinalkit.workflows.predict.outputs import predict_table

__all__ = ["predict_table"]
