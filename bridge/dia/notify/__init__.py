"""Tells the person that they are needed, with no daemon: whoever notices starts a short-lived process."""
