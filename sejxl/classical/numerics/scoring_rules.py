"""Weights from scoring rules other than Cooke's: expected relative frequency, and quantile loss."""

import numpy as np

from sejxl.classical.numerics.distributions import Distributions, compute_min_width
from sejxl.classical.numerics.scores import compute_mean
from sejxl.core.arrays import Bools, Floats

# The half-width of the interval around a realisation, as a share of the realisation.
ERF_TOLERANCE = 0.05
# A weight is proportional to exp(-LOSS_SHARPNESS · √n · mean log loss).
LOSS_SHARPNESS = 1.5


def compute_erf_scores(answers: Floats, levels: Floats, realisations: Floats) -> Floats:
    """(I, E): the probability within ±5% of each realisation, and 0 where unanswered.

    Each of `answers` (I, E, Q), in the item's units, defines the triangular distribution that
    has its outer quantiles, and its median as the mode. Q must be at least 2.
    """
    median_factors = np.array([np.interp(0.5, levels, row) for row in np.eye(len(levels))])
    medians, spans = answers @ median_factors, answers[:, :, -1] - answers[:, :, 0]
    mode, span_share = _fit_triangles(
        (medians - answers[:, :, 0]) / spans, levels[0], 1 - levels[-1]
    )
    margins = np.multiply.outer([-ERF_TOLERANCE, ERF_TOLERANCE], np.abs(realisations))
    with np.errstate(over="ignore"):
        offsets = ((realisations + margins)[:, :, None] - medians) / spans
    start, end = np.clip(mode + offsets * span_share, 0, 1)

    def integrate_rising_side(left: Floats, right: Floats, peak: Floats) -> Floats:
        left, right = np.minimum(left, peak), np.minimum(right, peak)
        return (right - left) * (right + left) / peak

    # Each side is integrated from its own end, which keeps small probabilities accurate.
    rising = integrate_rising_side(start, end, mode)
    return np.nan_to_num(rising + integrate_rising_side(1 - end, 1 - start, 1 - mode))


def _fit_triangles(shares: Floats, low_mass: float, high_mass: float) -> tuple[Floats, Floats]:
    """Return the mode of a triangular distribution on [0, 1], and the span of its outer quantiles.

    The quantiles have `low_mass` below and `high_mass` above them, and `shares` of their span
    lies below the mode. At a mode t, the lower quantile is √(low_mass·t).
    """
    mode = low_mass + shares * (1 - low_mass - high_mass)
    # Newton's method. The derivative stays between 0.5 and 1, so it converges from any start.
    for _ in range(8):
        low, high = np.sqrt(low_mass * mode), np.sqrt(high_mass * (1 - mode))
        residual = mode - low - shares * (1 - low - high)
        slope = 1 - (1 - shares) * low_mass / (2 * low) - shares * high_mass / (2 * high)
        mode = np.minimum(np.maximum(mode - residual / slope, low_mass), 1 - high_mass)
    return mode, 1 - low - high


def compute_quantile_loss(quantiles: Floats, levels: Floats, realisations: Floats) -> Floats:
    """(I, n): the pinball loss Σ max(p·d, (p - 1)·d) of `quantiles` (I, n, Q)."""
    errors = realisations[:, None, None] - quantiles
    return np.asarray(np.maximum(levels * errors, (levels - 1) * errors).sum(axis=2))


def fit_erf_weights(scores: Floats, answered: Bools, item_mask: Bools) -> Floats:
    """(E, S): the mean of `scores` (I, E) over the answered seeds in `item_mask` (I, S)."""
    mask = item_mask.astype(float)
    return np.nan_to_num(compute_mean(scores.T @ mask, answered.T @ mask))


def fit_loss_weights(seeds: Distributions, item_mask: Bools, expert_mask: Bools | None) -> Floats:
    """(E, S): quantile-loss weights for each column of `item_mask` (I, S) and `expert_mask`."""
    losses = compute_quantile_loss(seeds.edges[:, :, 1:-1], seeds.levels, seeds.realisations)
    # The loss is 0 where a single quantile equals the realisation.
    log_losses = np.log(np.maximum(losses, compute_min_width(0, seeds.ranges)))
    mask = item_mask.astype(float)
    counts, totals = seeds.answered.T @ mask, (log_losses * seeds.answered).T @ mask
    if not seeds.answered.all():
        # Centring cancels in the weights when all experts answered the same seeds.
        totals -= seeds.answered.T @ (mask * _compute_medians(log_losses, seeds, expert_mask))
    if expert_mask is not None:
        counts *= expert_mask
    exponents = -LOSS_SHARPNESS * compute_mean(totals, np.sqrt(counts))
    return np.nan_to_num(np.exp(exponents - np.fmax.reduce(exponents, axis=0)))


def _compute_medians(values: Floats, seeds: Distributions, expert_mask: Bools | None) -> Floats:
    """(I, S): each seed's median of `values` (I, E) over the experts who are present; else 0."""
    if expert_mask is None:
        expert_mask = np.ones((values.shape[1], 1), dtype=bool)
    medians = np.zeros((len(values), expert_mask.shape[1]))
    for item, order in enumerate(values.argsort(axis=1)):
        ranks = (expert_mask[order] & seeds.answered[item, order, None]).cumsum(axis=0)
        for middle_rank in ((ranks[-1] + 1) // 2, ranks[-1] // 2 + 1):
            medians[item] += values[item, order][(ranks >= middle_rank).argmax(axis=0)] / 2
    return medians
