"""Domain-free table parsing: headers, numbers, ids and settings."""
