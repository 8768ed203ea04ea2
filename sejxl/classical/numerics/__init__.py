"""Numerical kernels, independent of cells, sheets and files."""
