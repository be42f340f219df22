"""ORCA's experiment files, methods and result files."""
