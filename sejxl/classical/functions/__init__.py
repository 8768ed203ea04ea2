"""Cell functions."""
