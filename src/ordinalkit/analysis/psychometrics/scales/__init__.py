"""Factors, reliability, item response models and scores."""
