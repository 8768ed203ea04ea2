"""File formats of other elicitation programs."""
