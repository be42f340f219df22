"""Variance-covariance estimators: model-based, sandwich, CR3 cluster jackknife, few groups."""
