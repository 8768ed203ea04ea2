"""The size limits of an elicitation; a larger request is refused before any calculation."""

EXPERTS = 2_000
ITEMS = 5_000
ANSWERS = 500_000
QUANTILES = 25
# Answers are stored as a dense array of experts by items by quantiles.
PANEL_CELLS = 30_000_000
DRAWS = 1_000_000
# Scrambles times answers to seeds: a few minutes of processor time.
SHUFFLED_ANSWERS = 30_000_000_000
LEFT_OUT_SETS = 200_000
