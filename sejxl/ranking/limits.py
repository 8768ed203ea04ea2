"""Input size limits of a review. docs/limits.md lists them."""

# A list of marks and its header fit on one worksheet.
MARKS = 1_040_000
SAMPLED_PROPOSALS = 50_000
# Above this, a report omits the explanation of each score.
EXPLAINED_REVIEWS = 50_000
DISCRETE_LEVELS = 101
DISCRETE_MARKS = 200_000
ASSIGNMENT_PAIRS = 10_000_000
