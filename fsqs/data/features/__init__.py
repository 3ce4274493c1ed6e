"""Vectors that were computed elsewhere: files of arrays, and tables with a column of vectors."""
