"""Sending a run's episodes to a method outside fsqs, and taking its answers back."""
