"""Comparing models on held-out events. `run` is the way in."""
