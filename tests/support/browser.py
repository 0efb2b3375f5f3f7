"""How long browser tests wait. Playwright keeps one limit for all of a process's `expect`s, so it is set here alone."""

from playwright.sync_api import expect

__all__ = ["PATIENCE_MS", "expect"]

#: A wait may include a first training, with its compilation, on a busy machine.
PATIENCE_MS = 180_000
expect.set_options(timeout=PATIENCE_MS)
