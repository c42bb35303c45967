"""History and search, from a SQLite index that is derived from the store's files and can be thrown away."""
