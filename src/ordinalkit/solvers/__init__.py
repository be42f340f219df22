"""Numerical methods: arrays in, arrays out, with no labels and no estimators. Internal."""
