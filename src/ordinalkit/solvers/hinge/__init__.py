"""The problem behind the ordinal SVMs and ε-SVR, which `pairs` describes."""
