"""Supervising: the person's voice, notifications, and looking at what the sessions do."""
