"""Computation graphs, recorded by tracing the NumPy code that predicts.

An encoder or a model states its prediction once, as a function of arrays. Called with a
`tracing.Value`, the same function records a graph, which `program` evaluates for a few rows and
`persistence.onnx` writes to a file. Such a function assigns to no element, and does not branch on
the rows or their number. Whatever must do so is an `operation`.
"""
