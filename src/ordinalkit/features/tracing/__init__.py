"""A table's columns as the inputs of a graph, and predictions from dicts through that graph."""
