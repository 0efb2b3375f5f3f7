"""Turns what the sensors read into context for lists, and into samples that may leave the device."""
