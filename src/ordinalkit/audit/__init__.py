"""The audit before every fit: duplicate rows, groups and target leakage."""
