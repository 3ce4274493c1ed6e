"""Choosing each head's settings on validation data, and scoring the winners on test data."""
