"""Ordinal regression by formula: designs, the fitted regression, and its answers."""
