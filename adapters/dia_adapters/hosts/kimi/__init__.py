"""The adapter for Kimi Code."""
