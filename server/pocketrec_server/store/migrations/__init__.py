"""Alembic's scripts. `Store` runs them when it opens an older database."""
