"""`dia update`: where this dia came from, and putting a newer one in its place."""
