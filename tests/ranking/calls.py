"""Small invented calls for the tests."""

import numpy as np
from hypothesis import strategies as st

from benchmarks.ranking_validation import build_review
from sejxl.ranking.numerics.marks import Marks
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.options import RankingOptions

MODELS = ["learned", "paper", "discrete", "mean"]


def build_marks(rows):
    """From (proposal, reviewer, mark) rows, numbered in sorted order."""
    proposal, reviewer, value = zip(*rows, strict=True)
    numbers = (np.unique(ids, return_inverse=True)[1] for ids in (proposal, reviewer))
    return Marks.from_indices(*numbers, np.array(value, float))


def build_grid_marks(table):
    """From a row of marks for each proposal, with None where a reviewer gave none."""
    return build_marks(
        (p, e, mark)
        for p, row in enumerate(table)
        for e, mark in enumerate(row)
        if mark is not None
    )


def build_ranking(marks, **options):
    return Ranking(build_review(marks), RankingOptions(**{"best": "high", **options}))


small_calls = st.dictionaries(
    st.tuples(st.integers(0, 7), st.integers(0, 5)), st.integers(1, 6), min_size=1, max_size=30
).map(lambda cells: build_marks((*pair, mark) for pair, mark in cells.items()))
