"""Scales from items, and agreement between raters."""
