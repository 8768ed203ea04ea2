"""The layouts of arcs, matrices and observations: detection, and conversion to canonical tables."""
