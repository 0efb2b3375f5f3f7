"""The touch page and the JSON API, on loopback. `entrance` and `listener` load no Flask."""
