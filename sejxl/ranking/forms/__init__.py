"""Scoring sheets, their collection, feedback for reviewers and letters for applicants."""
