"""Laying results out as text."""
