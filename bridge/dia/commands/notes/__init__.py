"""`dia kb`."""
