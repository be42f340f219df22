"""What `compare`, `fit` and `run` share: datasets, recipes of tuned fits, and their runs."""
