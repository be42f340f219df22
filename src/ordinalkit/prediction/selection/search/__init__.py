"""The search of a parameter grid by cross-validation."""
