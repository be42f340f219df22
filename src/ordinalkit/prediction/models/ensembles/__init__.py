"""Models that stack the projections of threshold models."""
