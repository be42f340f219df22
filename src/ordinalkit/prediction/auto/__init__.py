"""AutoOrdinal: several models, each tuned, pooled by their held-out probabilities."""
