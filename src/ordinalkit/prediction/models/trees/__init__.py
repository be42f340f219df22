"""Forests and boosted models."""
