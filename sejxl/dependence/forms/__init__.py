"""Forms for experts, and the collection of their replies."""
