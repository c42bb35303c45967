"""Errors, text, times and shapes. No I/O."""
