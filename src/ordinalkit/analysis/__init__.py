"""Statistical analysis: regression by formula, and descriptive tables."""
