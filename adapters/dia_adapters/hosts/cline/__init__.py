"""The adapter for Cline."""
