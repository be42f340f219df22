"""Users' tables: reading them, giving their columns roles, and writing them."""
