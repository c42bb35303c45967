"""Claims and tasks."""
