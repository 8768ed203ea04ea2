"""The setting `tails = weighted`: a pool's tails shrunk to the range of the experts with weight."""

from dataclasses import dataclass

import numpy as np

from sejxl.classical.numerics.distributions import compute_ranges, to_scale
from sejxl.classical.numerics.panel import Panel
from sejxl.classical.numerics.pooling import Pool, Weights
from sejxl.classical.numerics.weighting import find_pooled_items
from sejxl.core.arrays import Floats


@dataclass(frozen=True)
class TailMap:
    """An increasing map that is the identity between the pool's outer quantiles, linear beyond."""

    outer_levels: Floats  # (I, 2)
    outer_quantiles: Floats  # (I, 2), on the scale of analysis
    slopes: Floats  # (I, 2), from 0 to 1

    @classmethod
    def from_pool(cls, pool: Pool, weights: Weights, panel: Panel, overshoot: float) -> "TailMap":
        distributions, level_mask = pool.distributions, panel.level_mask
        last_indices = len(panel.levels) - 1 - level_mask[:, ::-1].argmax(axis=1)
        outer_indices = np.column_stack([level_mask.argmax(axis=1), last_indices])
        pooled_mask = find_pooled_items(distributions, weights)
        quantiles = pool.compute_quantiles(weights, panel.levels, pooled_mask)[:, :, 0].T
        outer_quantiles = np.take_along_axis(quantiles, outer_indices, axis=1)

        expert_mask = weights.experts[:, 0] > 0
        weighted = panel.select_subset(expert_mask, np.arange(len(panel.items)))
        weighted_quantiles = to_scale(weighted.answers.swapaxes(0, 1), panel.log)
        new_lengths = compute_ranges(weighted, weighted_quantiles, overshoot) - outer_quantiles
        lengths = pool.compute_support(weights)[:, :, 0].T - outer_quantiles
        slopes = np.ones_like(lengths)
        np.divide(new_lengths, lengths, out=slopes, where=np.abs(new_lengths) < np.abs(lengths))
        return cls(panel.levels[outer_indices], outer_quantiles, np.maximum(slopes, 0))

    def map_values(self, values: Floats) -> Floats:
        """Map `values` (I, n), on the scale of analysis."""
        anchors = np.clip(values, self.outer_quantiles[:, :1], self.outer_quantiles[:, 1:])
        slopes = np.where(values < anchors, self.slopes[:, :1], self.slopes[:, 1:])
        return np.where(slopes < 1, anchors + slopes * (values - anchors), values)

    def map_cdf(self, knots: Floats, cumulative: Floats) -> tuple[Floats, Floats]:
        """Map a distribution function (I, K), adding the outer quantiles as knots."""
        knots = np.sort(self.map_values(np.hstack([knots, self.outer_quantiles])), axis=1)
        outer_levels = np.where(np.isnan(self.outer_quantiles), np.nan, self.outer_levels)
        return knots, np.sort(np.hstack([cumulative, outer_levels]), axis=1)
