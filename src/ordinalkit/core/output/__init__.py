"""Documents, text for a terminal, and atomic writes."""
