"""The database, which is the only truth: SQLite or Postgres through one code path."""
