"""The entry point, the set-up commands and the board."""
