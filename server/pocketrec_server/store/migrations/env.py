"""Runs the migrations inside the transaction that `Store` has opened, so that they happen wholly or not at all."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
