"""What the console shows that takes reading whole tables. It is worked out in another process, and kept in memory."""
