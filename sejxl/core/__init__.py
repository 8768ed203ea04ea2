"""Errors, limits, progress reporting and option declarations, shared by every package."""
