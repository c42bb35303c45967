"""Commands that show the whole team."""
