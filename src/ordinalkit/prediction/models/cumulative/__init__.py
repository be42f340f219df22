"""Linear models of the cumulative probabilities."""
