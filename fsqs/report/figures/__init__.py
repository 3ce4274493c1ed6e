"""The figures. Each answers one question, and is left out if the run can't answer it."""
