"""The adapter for Kilo."""
