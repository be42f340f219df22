"""The tables that a regression's folder holds as CSV."""

OF_THE_SUMMARY = (
    "coefficients",
    "scale_coefficients",
    "thresholds",
    "variance_components",
    "covariance",
)
OF_EFFECTS = ("average_effects", "contrasts", "trial_figures")
TABLES = (
    *OF_THE_SUMMARY,
    "random_effects",
    "term_tests",
    "main_effect_tests",
    "variance_tests",
    "proportional_odds_test",
    "scale_test",
    *OF_EFFECTS,
    "occupancy",
    "time_in",
    "tipping_point",
)
