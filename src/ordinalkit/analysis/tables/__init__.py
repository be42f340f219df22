"""Shares and means within groups, and tests of their differences, under any design."""
