"""Models whose projection is a kernel expansion."""
