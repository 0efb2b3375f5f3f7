"""Joining a server, sending it events and fetching its releases."""
