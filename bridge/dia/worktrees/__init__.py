"""Worktrees, conflicts between them, and landing. Everything here asks git."""
