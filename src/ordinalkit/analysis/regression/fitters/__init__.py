"""The ways to maximise a regression's likelihood."""
