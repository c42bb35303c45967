"""Who the sessions are, where they work, and whether they are there."""
