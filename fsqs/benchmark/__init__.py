"""From what was asked for to a run folder: suites, planning, resuming, and Dask."""
