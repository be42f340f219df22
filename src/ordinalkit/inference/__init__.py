"""Covariances, tests, intervals and effects, from the plain record of a fit in `record`."""
