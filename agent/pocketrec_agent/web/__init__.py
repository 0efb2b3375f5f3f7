"""The touch page and the JSON API, on loopback. The service loads only `entrance` and `listener`."""
