"""Table readers and validators."""
