"""How well a regression predicts: corrected for optimism, or on new rows."""
