"""Expert forms and feedback."""
