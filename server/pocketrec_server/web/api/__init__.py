"""The JSON API, for the operator's own programs."""
