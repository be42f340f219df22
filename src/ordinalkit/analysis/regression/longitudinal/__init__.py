"""Repeated visits of the same subjects: their times, transition models and state occupancy."""
