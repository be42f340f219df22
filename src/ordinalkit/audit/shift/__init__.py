"""Distribution shift: a summary of the training rows, and tests of new rows against it."""
