"""The loss of a network with one hidden layer, and its optimiser."""
