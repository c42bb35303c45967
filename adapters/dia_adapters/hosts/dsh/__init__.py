"""The adapter for dsh."""
