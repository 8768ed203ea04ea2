"""Grids of cell values, one module per file format, and atomic writes."""
