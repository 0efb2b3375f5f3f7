"""Installed and active apps, each with its QoS class and the evidence for it."""
