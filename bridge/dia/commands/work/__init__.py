"""Commands about claims and tasks."""
