"""Pools of labelled rows: datasets by name, ready-made vectors, and users' tables."""
