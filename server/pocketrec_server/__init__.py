"""The PocketRec server."""
