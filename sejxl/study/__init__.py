"""The Study model, the registry of study kinds, loading, and cell function dispatch."""
