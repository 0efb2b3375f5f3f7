"""The default model: many signals, blended by weights that are learned on held-out choices."""
