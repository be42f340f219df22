"""Features from free text."""
