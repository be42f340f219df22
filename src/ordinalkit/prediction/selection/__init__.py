"""Choosing parameters and models. Import :class:`OrdinalSearchCV` from :mod:`ordinalkit`."""
