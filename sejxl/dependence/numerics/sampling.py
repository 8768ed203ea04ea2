"""Draws from the normal copula."""

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.dependence.numerics.matrix import to_pearson


def draw_probabilities(
    draw_count: int,
    variable_count: int,
    random_seed: int,
    correlated_indices: list[int],
    rank: Floats,
) -> Floats:
    """Return (draw_count, variable_count) uniform draws; `correlated_indices` follow `rank`.

    A larger `draw_count` keeps the earlier draws, and the other columns do not depend on `rank`.
    """
    from scipy.special import ndtr

    scores = np.random.default_rng(random_seed).standard_normal((draw_count, variable_count))
    scores[:, correlated_indices] = (
        scores[:, correlated_indices] @ np.linalg.cholesky(to_pearson(rank)).T
    )
    return ndtr(scores, out=scores)
