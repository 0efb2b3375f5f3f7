"""The protocol between a device and its server."""
