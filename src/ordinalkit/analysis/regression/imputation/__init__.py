"""Multiple imputation that is compatible with a formula, and stacks of given imputations."""
