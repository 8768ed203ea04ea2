"""Report sections, findings and charts."""
