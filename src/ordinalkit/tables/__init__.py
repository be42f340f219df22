"""Users' files: reading tables, preparing their columns, and model files."""
