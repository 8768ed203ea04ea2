"""The report and template models, and their writers."""
