"""The estimators. Import them from :mod:`ordinalkit`; these modules may move."""
