"""Polychoric correlations, and exploratory factor analysis."""
