"""Models with a hidden layer."""
