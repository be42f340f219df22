"""Prediction: the estimators, their selection by cross-validation, and `AutoOrdinal`."""
