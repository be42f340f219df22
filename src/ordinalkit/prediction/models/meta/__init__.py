"""Models that are built from scikit-learn's classifiers and regressors, or from ours."""
