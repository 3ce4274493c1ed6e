"""Choosing rows to label, labelling the rest of a table, and saying how far to trust the result."""
