"""A measurement as the response: each distinct value is a level."""
