"""Mixes the experts' distributions, under many sets of weights at once.

Between an item's merged knots (every expert's quantiles, and the ends of the range) any mixture
is uniform, so its distribution function at the knots determines it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sejxl.classical.numerics.distributions import (
    MIN_BIN_WIDTH,
    PROBABILITY_TOLERANCE,
    Distributions,
)
from sejxl.classical.numerics.levels import interpolate_levels
from sejxl.classical.numerics.scores import compute_information
from sejxl.core.arrays import Bools, Floats, Ints

# Values of the distribution function per block, sized for the processor cache.
BLOCK_CELLS = 80_000
# A table of every expert at every knot is quadratic in the experts, so it is for small panels.
TABLE_CELLS = 8_000_000
TABLE_EXPERTS = 500
# The cumulative sum for one mixture costs as much as tabulating this many experts.
SWEEP_COST = 5
# Densities below this are summed directly; the rounding error stays near 1e-13.
MAX_DIRECT_DENSITY = 512.0


@dataclass(frozen=True)
class Weights:
    """The weights of n decision makers. They need not sum to 1."""

    experts: Floats  # (E, n)
    # For all or for each (n,): whether a weight is multiplied by the information on the item.
    by_item: bool | Bools
    averages_quantiles: bool = False  # rather than mixing the distributions

    def select_columns(self, indices: Ints) -> "Weights":
        by_item = self.by_item if isinstance(self.by_item, bool) else self.by_item[indices]
        return Weights(self.experts.take(indices, axis=1), by_item, self.averages_quantiles)

    def find_single_experts(self) -> tuple[Ints, Ints]:
        """The decision makers that are made of one expert, and that expert for each."""
        (columns,) = np.nonzero((self.experts > 0).sum(axis=0) == 1)
        return columns, self.experts.take(columns, axis=1).argmax(axis=0)

    def compute_sums(self, distributions: Distributions, values: Floats | float = 1.0) -> Floats:
        """(..., I, n): the weighted sums of `values` (..., I, E) over the experts who answered."""
        factors = distributions.weight_factors
        if isinstance(self.by_item, bool):
            return (factors[self.by_item] * values) @ self.experts
        global_sums, item_sums = ((factor * values) @ self.experts for factor in factors)
        return np.where(self.by_item, item_sums, global_sums)

    def compute_shares(
        self, distributions: Distributions, items: slice = slice(None), columns: Ints | None = None
    ) -> Floats:
        """(I, E, n): weights that sum to 1 on each item, or to 0 if nobody with weight answered."""
        global_factors, item_factors = (x[items, :, None] for x in distributions.weight_factors)
        if self.by_item is False and distributions.is_complete:
            rows = self._share_rows if columns is None else self._share_rows.take(columns, axis=0)
            if len(item_factors) == 1:
                return rows.T[None]
            return np.broadcast_to(rows.T, (len(item_factors), *rows.T.shape))
        selected = self if columns is None else self.select_columns(columns)
        shares = np.where(selected.by_item, item_factors, global_factors) * selected.experts
        return normalise_weights(shares)

    @cached_property
    def _share_rows(self) -> Floats:
        """(n, E), since rows are gathered faster than columns."""
        return np.ascontiguousarray(normalise_weights(self.experts).T)


def stack_weights(weights: Sequence[Weights]) -> Weights:
    """Concatenate the columns of weights that agree in `averages_quantiles`."""
    if len(weights) == 1:
        return weights[0]
    by_item = np.array([x.by_item for x in weights]).repeat([x.experts.shape[1] for x in weights])
    experts = np.concatenate([x.experts for x in weights], axis=1)
    return Weights(experts, by_item, weights[0].averages_quantiles)


def normalise_weights(weights: Floats) -> Floats:
    """Scale (..., E, n) to sum to 1 over the experts, except where all are 0."""
    totals = np.ones((1, weights.shape[-2])) @ weights
    totals[totals == 0] = 1
    return weights / totals


class Pool:
    """The mixtures of some distributions."""

    def __init__(self, distributions: Distributions) -> None:
        self.distributions = distributions
        self._low, self._high = distributions.ranges[:, :1], distributions.ranges[:, 1:]
        self._range = self._high - self._low
        edges, start_levels = distributions.edges, np.append(0, distributions.levels)
        item_count, self._experts, _ = edges.shape
        widths = edges[:, :, 1:] - edges[:, :, :-1]
        self.heights = distributions.masses / (widths / self._range[:, :, None])
        starts = edges[:, :, :-1]
        if distributions.has_limits:
            # An empty bin on each side extends every support to the intrinsic range.
            self.heights = np.pad(self.heights, ((0, 0), (0, 0), (1, 1)))
            starts = np.pad(edges, ((0, 0), (0, 0), (1, 0)))
            starts[:, :, 0], start_levels = self._low, np.concatenate([[0], start_levels, [1]])
        self._starts, self._start_levels = starts, start_levels
        # Every expert's first bin starts at the low end, which is kept once.
        keys = starts.copy()
        keys[:, :, 0] = -np.inf
        keys = keys.reshape(item_count, self._experts * len(start_levels))
        self._order = keys.argsort(axis=1)
        keys.sort(axis=1)
        self.knots = np.concatenate([self._low, keys[:, self._experts :], self._high], axis=1)
        self.gaps = (self.knots[:, 1:] - self.knots[:, :-1]) / self._range

    def compute_densities(self, shares: Floats, items: slice = slice(None)) -> Floats:
        """(I, K - 1, n): the mixtures' densities between the K knots, relative to the uniform.

        A cumulative sum over the knots adds each bin's density at its start and subtracts it at
        its end. A very narrow bin would leave a rounding error larger than the other densities,
        so large densities are first summed in fixed point, where addition is exact.
        """
        residual = self.heights[items, :, :, None] * shares[:, :, None, :]
        order = self._order[items]
        order = order + order.shape[1] * np.arange(len(order))[:, None]

        def sum_steps(heights: Floats) -> Floats:
            steps = heights.copy()
            steps[:, :, 1:] -= heights[:, :, :-1]
            steps = steps.reshape(order.size, -1).take(order, axis=0)
            return steps.cumsum(axis=1, out=steps)[:, self._experts - 1 :]

        parts = []
        while (largest := np.abs(residual).max()) > MAX_DIRECT_DENSITY:
            rounding_offset = 8 * self._experts * largest
            coarse = residual + rounding_offset
            coarse -= rounding_offset
            residual -= coarse
            parts.append(sum_steps(coarse))
        return np.maximum(sum(reversed(parts), sum_steps(residual)), 0)

    def compute_knot_indices(self) -> Ints:
        """(I, E, bins + 1): the index among the item's knots of each expert's edges."""
        ranks = np.empty_like(self._order)
        knot_indices = np.maximum(np.arange(ranks.shape[1]) - (self._experts - 1), 0)
        ranks[np.arange(len(ranks))[:, None], self._order] = knot_indices
        last = np.full((*self.heights.shape[:2], 1), self.knots.shape[1] - 1)
        return np.concatenate([ranks.reshape(self.heights.shape), last], axis=2)

    def compute_cumulative(self, shares: Floats, items: slice = slice(None)) -> Floats:
        """(I, K, n): the mixtures' distribution functions at the knots."""
        masses = self.compute_densities(shares, items)
        masses *= self.gaps[items, :, None]
        result = np.zeros((len(masses), self.knots.shape[1], masses.shape[2]))
        masses.cumsum(axis=1, out=result[:, 1:])
        return result

    def compute_quantiles(self, weights: Weights, levels: Floats, required_mask: Bools) -> Floats:
        """(L, I, n): the mixtures' quantiles where `required_mask` (I, n), and NaN elsewhere.

        The total weight must be positive wherever `required_mask` is set.
        """
        result = np.empty((len(levels), *required_mask.shape))
        mixture_mask = required_mask.copy()
        level_indices, elicited_indices = np.nonzero(levels[:, None] == self.distributions.levels)
        if len(level_indices) == len(levels):
            # One expert's quantiles are known exactly, and need no pooling.
            columns, experts = weights.find_single_experts()
            result[:, :, columns] = self.distributions.edges[
                :, experts, 1 + elicited_indices[:, None]
            ].swapaxes(0, 1)
            mixture_mask[:, columns] = False
        for items, columns, quantiles in self._iter_blocks(weights, levels, mixture_mask):
            result[:, items, columns] = quantiles
        return np.where(required_mask, result, np.nan)

    def sum_information(self, weights: Weights, required_mask: Bools) -> Floats:
        """(n,): each mixture's information, summed over `required_mask` (I, n)."""
        # A decision maker of one expert has that expert's information, and needs no pooling.
        total, mixture_mask = np.zeros(required_mask.shape[1]), required_mask.copy()
        columns, experts = weights.find_single_experts()
        own_information = self.distributions.information.take(experts, axis=1)
        total[columns] = (own_information * required_mask.take(columns, axis=1)).sum(axis=0)
        mixture_mask[:, columns] = False
        levels = self.distributions.levels
        for items, columns, quantiles in self._iter_blocks(weights, levels, mixture_mask):
            information = self.compute_information(quantiles, weights, items, columns)
            if len(information) > 1:
                information *= mixture_mask[items].take(columns, axis=1)
            total[columns] += information.sum(axis=0)
        return total

    def compute_information(
        self,
        quantiles: Floats,
        weights: Weights,
        items: slice = slice(None),
        columns: Ints | None = None,
    ) -> Floats:
        """(I, n): the information of the quantiles (Q, I, n) that `weights` gave."""
        low, high = self.compute_support(weights, items, columns)
        return self._compute_edge_information(low, quantiles, high, items)

    def compute_support(
        self, weights: Weights, items: slice = slice(None), columns: Ints | None = None
    ) -> Floats:
        """(2, I, n): the ends of each pool's support; (2, I, 1) if those are the ranges."""
        if not self.distributions.has_limits:
            return self.distributions.ranges[items].T[:, :, None]
        supports = []
        for item in range(len(self.knots))[items]:
            rows = slice(item, item + 1)
            shares = weights.compute_shares(self.distributions, rows, columns)
            edges = self.distributions.edges[rows]
            supports.append(_find_support(edges, shares, weights.averages_quantiles))
        return np.concatenate(supports, axis=1)

    def pool_each_item(self, weights: Sequence[Weights], items: slice) -> tuple[Floats, Floats]:
        """Return the quantiles (Q, I, M) and the information (I, M) of M decision makers.

        Each of `weights` has a column for each of `items`. The quantiles are NaN where it is 0.
        """
        distributions, edges = self.distributions, self.distributions.edges[items]
        factors = distributions.weight_factors
        products = [factors[bool(x.by_item)][items] * x.experts.T for x in weights]
        shares = normalise_weights(np.stack(products, axis=2))
        cumulative = np.ascontiguousarray(self.compute_cumulative(shares, items).swapaxes(0, 1))
        quantiles = self._invert_cdf(cumulative, items, distributions.levels)
        support = _find_support(edges, shares, False)
        for index in (index for index, x in enumerate(weights) if x.averages_quantiles):
            means = np.einsum("ieq,ie->qi", edges, shares[:, :, index])
            quantiles[:, :, index], support[:, :, index] = means[1:-1], means[[0, -1]]
        information = self._compute_edge_information(support[0], quantiles, support[1], items)
        return np.where(shares.any(axis=1), quantiles, np.nan), information

    def _compute_edge_information(
        self, low: Floats, quantiles: Floats, high: Floats, items: slice
    ) -> Floats:
        edges = np.empty((len(quantiles) + 2, *quantiles.shape[1:]))
        edges[0], edges[1:-1], edges[-1] = low, quantiles, high
        levels, level_mask = self.distributions.levels, self.distributions.level_mask
        if level_mask is not None:
            # A decision maker is scored on the levels that the experts were asked.
            edges = interpolate_levels(edges.transpose(1, 2, 0), levels, level_mask[items])
            edges = np.ascontiguousarray(edges.transpose(2, 0, 1))
        widths = edges[1:] - edges[:-1]
        widths /= self._range[items]
        np.maximum(widths, MIN_BIN_WIDTH, out=widths)
        return compute_information(widths, self.distributions.masses)

    def _iter_blocks(
        self, weights: Weights, levels: Floats, required_mask: Bools
    ) -> Iterator[tuple[slice, Ints, Floats]]:
        """Yield (item slice, decision maker indices, quantiles), covering `required_mask`."""
        count = int(required_mask.any(axis=0).sum())
        if not count:
            return
        if weights.averages_quantiles:
            totals = weights.compute_sums(self.distributions)
            edges = self.distributions.edges.transpose(2, 0, 1)
            sums = self._interpolate_edges(weights.compute_sums(self.distributions, edges), levels)
            columns = np.flatnonzero(required_mask.any(axis=0))
            yield slice(None), columns, (sums / np.where(totals > 0, totals, 1))[:, :, columns]
            return
        knots = self.knots.shape[1]
        table_fits = (
            self._experts <= TABLE_EXPERTS and self.knots.size * self._experts <= TABLE_CELLS
        )
        uses_table = table_fits and count * SWEEP_COST > self._experts
        block_width = max(BLOCK_CELLS // knots, 64 if uses_table else 1)
        block_height = max(BLOCK_CELLS // (knots * count), 1)
        for first_item in range(0, len(required_mask), block_height):
            items = slice(first_item, first_item + block_height)
            (required_columns,) = np.nonzero(required_mask[items].any(axis=0))
            for start in range(0, len(required_columns), block_width):
                columns = required_columns[start : start + block_width]
                shares = weights.compute_shares(self.distributions, items, columns)
                cumulative = np.empty((knots, len(shares), len(columns)))
                if uses_table:
                    table = self._table[items].swapaxes(1, 2)
                    np.matmul(table, shares, out=cumulative.swapaxes(0, 1))
                else:
                    cumulative.swapaxes(0, 1)[:] = self.compute_cumulative(shares, items)
                yield items, columns, self._invert_cdf(cumulative, items, levels)

    def compute_expert_quantiles(self, levels: Floats) -> Floats:
        """(L, I, E): each expert's inverse distribution function."""
        return self._interpolate_edges(self.distributions.edges.transpose(2, 0, 1), levels)

    def _interpolate_edges(self, edges: Floats, levels: Floats) -> Floats:
        """(L, ...): the quantiles of piecewise-uniform distributions with `edges` (Q + 2, ...)."""
        cumulative_levels = np.concatenate([[0], self.distributions.levels, [1]])
        basis = np.eye(len(cumulative_levels))
        factors = np.array([np.interp(levels, cumulative_levels, row) for row in basis])
        return np.tensordot(factors.T, edges, axes=1)

    def _invert_cdf(self, cumulative: Floats, items: slice, levels: Floats) -> Floats:
        thresholds = levels
        if self.distributions.has_limits:
            # Where the function is flat at a level, rounding must not choose between the ends.
            thresholds = np.maximum(levels - PROBABILITY_TOLERANCE, PROBABILITY_TOLERANCE)
        return _invert_cdf(cumulative, self.knots[items], levels, thresholds)

    @cached_property
    def _table(self) -> Floats:
        """(I, E, K): each expert's distribution function at every knot."""
        knot_indices = self.compute_knot_indices()
        knot_indices[:, :, -1] += 1
        lengths = (knot_indices[:, :, 1:] - knot_indices[:, :, :-1]).ravel()
        shape = (len(self.knots), self._experts, -1)

        def expand_to_knots(by_bin: Floats) -> Floats:
            return by_bin.repeat(lengths).reshape(shape)

        # An exact scaling by a power of 2 keeps the slopes finite for a range near 1e-300.
        mantissas, exponents = np.frexp(self._range[:, :, None])
        table = expand_to_knots(np.ldexp(self._starts, -exponents))
        np.subtract(np.ldexp(self.knots[:, None, :], -exponents), table, out=table)
        table *= expand_to_knots(self.heights / mantissas)
        table += expand_to_knots(self._start_levels + np.zeros_like(self.heights))
        return table


def _find_support(edges: Floats, shares: Floats, averages_quantiles: bool) -> Floats:
    """(2, I, n): the ends of the support of `edges` (I, E, Q + 2) pooled by `shares` (I, E, n)."""
    lows, highs = edges[:, :, :1], edges[:, :, -1:]
    if averages_quantiles:
        return np.array([(lows * shares).sum(axis=1), (highs * shares).sum(axis=1)])
    low = np.where(shares > 0, lows, lows.max(axis=1, keepdims=True)).min(axis=1)
    high = np.where(shares > 0, highs, highs.min(axis=1, keepdims=True)).max(axis=1)
    return np.array([low, high])


def _invert_cdf(cumulative: Floats, knots: Floats, levels: Floats, thresholds: Floats) -> Floats:
    """(L, I, n): where distribution functions (K, I, n) reach each level."""
    knot_count, item_count, _ = cumulative.shape
    flat, row_size = cumulative.ravel(), cumulative[0].size
    # Counting in the smallest integer type is faster than bisection at these sizes.
    knot_index = np.empty((len(levels), *cumulative.shape[1:]), np.int64)
    batch_size = max(8 * BLOCK_CELLS // cumulative.size, 1)
    for start in range(0, len(levels), batch_size):
        batch = slice(start, start + batch_size)
        below_mask = cumulative[1:-1] < thresholds[batch, None, None, None]
        counter_type = np.uint8 if knot_count < 256 else np.uint16
        knot_index[batch] = np.add.reduce(below_mask.view(np.uint8), 1, counter_type)
    flat_index = knot_index * row_size
    flat_index += np.arange(row_size).reshape(item_count, -1)
    if item_count > 1:
        knot_index += np.arange(0, knots.size, knot_count)[:, None]
    previous, increment = flat.take(flat_index), flat[row_size:].take(flat_index)
    increment -= previous
    fraction = np.subtract(levels[:, None, None], previous, out=previous)
    # Only rounding, or a mixture without weight, can put a level outside its segment.
    increment += 1e-300
    fraction /= increment
    fraction.clip(0, 1, out=fraction)
    left, result = knots.take(knot_index), knots.ravel()[1:].take(knot_index)
    result -= left
    result *= fraction
    result += left
    return result
