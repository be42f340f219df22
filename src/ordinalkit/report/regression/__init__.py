"""The page of a fitted regression."""
