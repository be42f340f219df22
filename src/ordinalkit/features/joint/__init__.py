"""Features that join several columns: entities' effects and interactions, and residuals.

Encoding has two stages. Each column's own encoders fill a matrix, and each `JointEncoder` then
appends features that it computes from that matrix.
"""
