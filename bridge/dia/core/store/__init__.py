"""The store's files, locks and settings."""
