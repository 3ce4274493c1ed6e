"""Frozen text encoders: local models and embedding APIs."""
