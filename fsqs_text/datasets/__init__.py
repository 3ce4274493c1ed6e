"""The built-in text datasets."""
