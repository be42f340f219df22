"""The parts of reading a date: its zone, the order of its fields, and dates in digits."""
