"""Model files, the types that they may hold, and their migrations."""
