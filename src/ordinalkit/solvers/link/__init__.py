"""The likelihood of the link models, and Newton's method for it."""
