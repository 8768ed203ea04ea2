"""Each expert's piecewise-uniform distribution for each item."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sejxl.classical.numerics.levels import interpolate_levels
from sejxl.classical.numerics.panel import Panel
from sejxl.classical.numerics.scores import compute_bin_masses, compute_information
from sejxl.core.arrays import Bools, Floats, Ints

# A realisation whose cumulative probability is within this of a level equals that quantile.
PROBABILITY_TOLERANCE = 1e-12
# As a share of the item's range. It keeps densities within the range of a float.
MIN_BIN_WIDTH = 1e-150
_MIN_FLOAT = 5e-324
# An answer equal to the background measure has zero information. This floor keeps the total
# weight positive when that holds for all answers.
MIN_INFORMATION = 1e-12


@dataclass(frozen=True, eq=False)
class Distributions:
    """E experts' distributions for I items, on the scale of analysis: logs for log items.

    An unanswered item holds a placeholder, which is never given weight.
    """

    levels: Floats  # (Q,)
    level_mask: Bools | None  # (I, Q): False where interpolated; None if nowhere
    ranges: Floats  # (I, 2): the intrinsic range
    edges: Floats  # (I, E, Q + 2): the low end of the support, the quantiles, its high end
    has_limits: bool  # whether any support is narrower than the intrinsic range
    answered: Bools  # (I, E)
    information: Floats  # (I, E), 0 where unanswered
    realisations: Floats  # (I,)
    seeds: Bools  # (I,)
    bins: Ints  # (I, E): the bin of the realisation, -1 for a target or where unanswered
    positions: Floats  # (I, E): the distribution function at the realisation, where there is a bin

    @classmethod
    def from_panel(cls, panel: Panel, overshoot: float) -> "Distributions":
        answers = panel.answers.transpose(1, 0, 2)
        answered = np.ascontiguousarray(panel.answered.T)
        realisations, seed_mask = to_scale(panel.realisations, panel.log), panel.seeds
        quantiles = to_scale(answers, panel.log)
        ranges = compute_ranges(panel, quantiles, overshoot)
        has_gaps = bool(np.isnan(quantiles).any())
        level_mask = panel.level_mask if has_gaps and np.isnan(quantiles[answered]).any() else None
        edges = _compute_edges(panel, quantiles, ranges, level_mask)
        ranges[:, 1] = np.maximum(ranges[:, 1], edges[:, :, -1].max(axis=1))
        if panel.limits is None:
            edges[:, :, -1] = ranges[:, 1:]
        masses = compute_bin_masses(panel.levels)
        widths = (edges[:, :, 1:] - edges[:, :, :-1]) / (ranges[:, 1] - ranges[:, 0])[:, None, None]
        information = compute_information(widths.transpose(2, 0, 1), masses) * answered

        # Compared in the items' units, because rounding in the logarithm could change the bin.
        below_mask = answers < panel.realisations[:, None, None]
        if level_mask is not None:
            below_mask |= ~level_mask[:, None] & (edges[:, :, 1:-1] < realisations[:, None, None])
        bins = below_mask.sum(axis=2)
        edge_indices = bins + np.arange(0, edges.size, edges.shape[2]).reshape(bins.shape)
        left, right = edges.take(edge_indices), edges.take(edge_indices + 1)
        cumulative_levels = np.concatenate([[0], panel.levels, [1]])
        starts = cumulative_levels[bins]
        positions = starts + masses[bins] * (realisations[:, None] - left) / (right - left)
        positions = np.maximum(positions, starts + 2 * PROBABILITY_TOLERANCE * (bins > 0))
        positions = np.minimum(positions, cumulative_levels[bins + 1])
        scored_mask = answered & seed_mask[:, None]
        return cls(
            panel.levels,
            level_mask,
            ranges,
            edges,
            panel.limits is not None,
            answered,
            information,
            realisations,
            seed_mask,
            np.where(scored_mask, bins, -1),
            np.where(scored_mask, positions, 0),
        )

    @cached_property
    def masses(self) -> Floats:
        return compute_bin_masses(self.levels)

    @cached_property
    def is_complete(self) -> bool:
        return bool(self.answered.all())

    @cached_property
    def weight_factors(self) -> tuple[Floats, Floats]:
        """(I, E) each: what an expert's weight is multiplied by, for global and item weights."""
        presence = self.answered.astype(float)
        return presence, np.maximum(self.information, MIN_INFORMATION) * presence

    @cached_property
    def bin_indicators(self) -> Floats:
        """(Q + 1, E, I): 1 where the item's realisation is in that bin of that expert."""
        return (np.arange(len(self.masses))[:, None, None] == self.bins.T).astype(float, order="C")

    @cached_property
    def seed_level_indices(self) -> Ints:
        """The indices of the levels on which the seeds are scored."""
        if self.level_mask is None:
            return np.arange(len(self.levels))
        return np.flatnonzero(self.level_mask[self.seeds].all(axis=0))

    def select_seeds(self) -> "Distributions":
        """Return the seeds' distributions, at the levels on which they are scored."""
        seed_mask, level_indices = self.seeds, self.seed_level_indices
        edges, bins = self.edges[seed_mask], self.bins[seed_mask]
        if self.level_mask is not None:
            edges = edges.take([0, *(level_indices + 1), -1], axis=2)
            bins = np.where(bins < 0, -1, np.searchsorted(level_indices, bins))
        return Distributions(
            self.levels[level_indices],
            None,
            self.ranges[seed_mask],
            edges,
            self.has_limits,
            self.answered[seed_mask],
            self.information[seed_mask],
            self.realisations[seed_mask],
            seed_mask[seed_mask],
            bins,
            self.positions[seed_mask],
        )

    def truncate_tails(self, bounds: Floats) -> "Distributions":
        """Return the distributions with every support inside the scaled `bounds` (I, 2).

        The tail of an answer on a bound becomes a bin of minimal width, which is a point mass
        once values are clipped. The scores are not recomputed.
        """
        lower, upper = bounds[:, :1], bounds[:, 1:]
        if (self.ranges[:, :1] >= lower).all() and (self.ranges[:, 1:] <= upper).all():
            return self
        edges = self.edges.copy()
        edges[:, :, 0] = np.maximum(edges[:, :, 0], lower)
        edges[:, :, -1] = np.minimum(edges[:, :, -1], upper)
        if self.level_mask is not None:
            edges = interpolate_levels(edges, self.levels, self.level_mask)
        # Widened outwards from the middle, so that a point mass lies on or beyond its bound.
        middle = edges.shape[2] // 2
        for index in reversed(range(middle)):
            following = edges[:, :, index + 1]
            highest = following - compute_min_width(following, self.ranges)
            edges[:, :, index] = np.minimum(edges[:, :, index], highest)
        _adjust_narrow_bins(edges, self.ranges)
        ends = [edges[:, :, 0].min(axis=1), edges[:, :, -1].max(axis=1)]
        return replace(self, edges=edges, ranges=np.column_stack(ends), has_limits=True)


def to_scale(values: Floats, log: Bools) -> Floats:
    """Values (I, ...) on the scale of analysis. On a log item, 0 or less becomes -inf."""
    scaled = values.astype(float, order="C")
    if log.any():
        with np.errstate(divide="ignore"):
            scaled[log] = np.log(np.maximum(scaled[log], 0))
    return scaled


def to_units(scaled: Floats, panel: Panel) -> Floats:
    """Values (I, n) back in the items' own units, and within their bounds."""
    values = scaled.copy()
    with np.errstate(over="ignore"):
        values[panel.log] = np.exp(values[panel.log])
    largest = np.finfo(float).max
    return np.clip(values, panel.lower[:, None], np.minimum(panel.upper, largest)[:, None])


def scale_bounds(panel: Panel) -> Floats:
    """(I, 2): the items' bounds on the scale of analysis."""
    return to_scale(np.array([panel.lower, panel.upper]).T, panel.log)


def compute_ranges(panel: Panel, quantiles: Floats, overshoot: float) -> Floats:
    """(I, 2): the intrinsic ranges, given the panel's scaled `quantiles` (I, E, Q)."""
    values = quantiles.reshape(len(quantiles), quantiles.shape[1] * quantiles.shape[2])
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    realisations = to_scale(panel.realisations, panel.log)
    low, high = np.fmin(lowest, realisations), np.fmax(highest, realisations)
    if panel.limits is not None:
        limits = _scale_limits(panel, quantiles)
        low = np.fmin(low, np.fmin.reduce(limits[:, :, 0], axis=1))
        high = np.fmax(high, np.fmax.reduce(limits[:, :, 1], axis=1))
    unanswered_mask = np.isnan(lowest)
    low[unanswered_mask], high[unanswered_mask] = 0, 1
    margin = overshoot * np.where(high > low, high - low, 1)
    low -= margin
    high += margin
    lower, upper = scale_bounds(panel).T
    # A bound equal to an answer would give the outer bin zero width, so it is not applied.
    np.maximum(low, lower, out=low, where=lowest > lower)
    np.minimum(high, upper, out=high, where=highest < upper)
    return np.array([low, high]).T


def compute_min_width(edges: Floats | float, ranges: Floats) -> Floats:
    """(I, n): the minimum width of a bin that starts at `edges` (I, n)."""
    floor = (ranges[:, 1:] - ranges[:, :1]) * MIN_BIN_WIDTH + _MIN_FLOAT
    return np.asarray(np.abs(edges) * 1e-15 + floor)


def _scale_limits(panel: Panel, quantiles: Floats) -> Floats:
    """(I, E, 2): the plausible limits of the answers that are present in `quantiles`."""
    assert panel.limits is not None
    limits = to_scale(panel.limits.transpose(1, 0, 2), panel.log)
    limits[np.isnan(quantiles).all(axis=2)] = np.nan
    return limits


def _compute_edges(
    panel: Panel, quantiles: Floats, ranges: Floats, level_mask: Bools | None
) -> Floats:
    low, high = ranges[:, :1], ranges[:, 1:]
    edges = np.empty((*quantiles.shape[:2], len(panel.levels) + 2))
    edges[:, :, 0], edges[:, :, 1:-1], edges[:, :, -1] = low, quantiles, high
    if (missing_mask := np.isnan(quantiles)).any():
        placeholder = low + (high - low) * panel.levels
        np.copyto(edges[:, :, 1:-1], placeholder[:, None], where=missing_mask)
    if panel.limits is not None:
        limits = _scale_limits(panel, quantiles)
        edges[:, :, [0, -1]] = np.where(np.isnan(limits), ranges[:, None], limits)
    if level_mask is not None:
        edges = interpolate_levels(edges, panel.levels, level_mask)
    largest_width = compute_min_width(ranges, ranges).max(axis=1)
    if (edges[:, :, 1:] - edges[:, :, :-1] <= largest_width[:, None, None]).any():
        _adjust_narrow_bins(edges, ranges)
    return edges


def _adjust_narrow_bins(edges: Floats, ranges: Floats) -> None:
    """Enforce the minimum bin width in place; the logarithm can merge adjacent floats."""
    for index in range(1, edges.shape[2]):
        previous = edges[:, :, index - 1]
        lowest = previous + compute_min_width(previous, ranges)
        edges[:, :, index] = np.maximum(edges[:, :, index], lowest)
