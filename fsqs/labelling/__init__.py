"""Labelling the blank rows of a table, and saying how far to trust the result."""
