"""People's say over their data: retention, export, erasure and trust, and backups that respect it."""
