"""The cumulative probability model of a continuous response: each distinct value is a level."""
