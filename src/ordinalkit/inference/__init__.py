"""Standard errors, intervals, tests and effects of a fitted `POM`, behind its methods."""
