"""The agent's SQLite database: the outbox, and the person's own feedback."""
