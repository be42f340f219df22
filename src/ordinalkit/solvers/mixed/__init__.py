"""Cumulative link models with random effects: the marginal likelihood, and its maximum."""
