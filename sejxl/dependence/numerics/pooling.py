"""Scoring the experts' matrices against a reference, and pooling them."""

from dataclasses import dataclass

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.core.errors import InputError
from sejxl.dependence.numerics.matrix import to_pearson, to_rank

# The rounding error of the distance between two equal matrices.
_TIE_TOLERANCE = 1e-7


def compute_divergence(first: Floats, second: Floats) -> Floats:
    """Return Bhattacharyya's distance between normal distributions with (..., V, V) matrices.

    It is infinite if one is singular, and stays informative where Hellinger's rounds to 1.
    """
    signs, log_values = zip(
        *map(np.linalg.slogdet, (first, second, (first + second) / 2)), strict=True
    )
    is_regular = (signs[0] > 0) & (signs[1] > 0)
    return np.where(
        is_regular, np.maximum(log_values[2] / 2 - (log_values[0] + log_values[1]) / 4, 0), np.inf
    )


def to_distance(divergences: Floats) -> Floats:
    """Convert to Hellinger's distance, d = √(1 − exp(−divergence))."""
    return np.sqrt(-np.expm1(-divergences)) + 0.0


def _compute_log_score(divergences: Floats) -> Floats:
    """Return ln(1 − d), without catastrophic cancellation."""
    return -divergences - np.log1p(to_distance(divergences))


def to_d_calibration(divergences: Floats) -> Floats:
    return np.exp(_compute_log_score(divergences))


def pool_matrices(estimates: Floats, weights: Floats) -> Floats:
    """Return the weighted mean of (E, V, V) rank matrices, averaged as Pearson correlations.

    The mean of the rank matrices themselves can be invalid for the normal copula.
    """
    pooled = np.tensordot(weights, to_pearson(estimates), 1)
    np.fill_diagonal(pooled, 1)
    return to_rank((pooled + pooled.T) / 2)


@dataclass(frozen=True, eq=False)
class Weighting:
    weights: Floats  # (E,), summing to 1
    cutoff: float


def compute_performance_weights(
    reference: Floats, estimates: Floats, cutoff: float, *, optimise: bool
) -> Weighting:
    """Return weights proportional to d-calibration, for the experts at or above `cutoff`.

    `optimise` raises the cut-off to maximise the pool's d-calibration; ties take the lowest.
    """
    log_values = _compute_log_score(compute_divergence(reference, estimates))
    scores = np.exp(log_values)
    admitted_mask = scores >= cutoff * (1 - _TIE_TOLERANCE)
    if not admitted_mask.any():
        raise InputError.from_location(
            "cutoff", f"no expert reaches {cutoff:g}: the best d-calibration is {scores.max():.4g}."
        )
    relative_scores = np.exp(log_values - log_values.max())
    if optimise:
        order = np.argsort(-log_values, kind="stable")[: admitted_mask.sum()]
        tie_ends = np.flatnonzero(np.diff(log_values[order], append=-np.inf) < -_TIE_TOLERANCE)
        sums = np.cumsum(relative_scores[order, None, None] * to_pearson(estimates[order]), axis=0)[
            tie_ends
        ]
        pool_scores = _compute_log_score(
            compute_divergence(reference, to_rank(sums / sums[:, :1, :1]))
        )
        last_admitted = order[tie_ends[pool_scores >= pool_scores.max() - _TIE_TOLERANCE][-1]]
        admitted_mask, cutoff = (
            log_values >= log_values[last_admitted],
            float(scores[last_admitted]),
        )
    return Weighting(relative_scores * admitted_mask / relative_scores[admitted_mask].sum(), cutoff)
