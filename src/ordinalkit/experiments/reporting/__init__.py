"""Tables and tests from an experiment's results."""
