"""Random effects in a regression: their notation, their fit, and what is said of them."""
