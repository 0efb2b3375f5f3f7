"""The release that this device runs."""
