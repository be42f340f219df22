"""Post-estimation: tests, model comparisons, contrasts, marginal effects and residuals."""
