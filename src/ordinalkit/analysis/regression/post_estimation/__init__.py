"""What a fitted regression can be asked: tests, comparisons, contrasts and effects."""
