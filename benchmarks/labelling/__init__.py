"""The benchmark of the labelling loop. `__main__.py` says how to run it."""
