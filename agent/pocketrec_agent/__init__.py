"""The PocketRec agent."""
