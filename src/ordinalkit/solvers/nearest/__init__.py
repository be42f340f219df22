"""Nearest rows of other classes, and the projection that follows from them."""
