"""Weighs the experts and scores the decision maker, for many subsets of a study at once.

A subset is a column of a mask over the items. The whole study is the case of one column, so the
results, robustness and cross-validation all run through this code.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sejxl.classical.numerics.distributions import (
    MIN_INFORMATION,
    PROBABILITY_TOLERANCE,
    Distributions,
)
from sejxl.classical.numerics.pooling import Pool, Weights, stack_weights
from sejxl.classical.numerics.scores import (
    SCORE_TOLERANCE,
    Scores,
    compute_calibration,
    compute_mean,
)
from sejxl.core.arrays import Bools, Floats

PERFORMANCE_METHODS = ("global", "global_opt", "item", "item_opt")
# From this many experts, a second pass of the cut-off search prunes more than it costs.
TWO_PASS_EXPERTS = 20


@dataclass(frozen=True)
class ExpertScores(Scores):
    """The scores (E, S) of the experts on each of S subsets."""

    sample_size: Floats  # (S,): N times the calibration power


@dataclass(frozen=True)
class Weighting:
    """A decision maker for each of S subsets. All its weights are 0 where none can be formed."""

    weights: Weights
    cutoff: Floats  # (S,), NaN for a method that has none


def compute_sample_sizes(answered: Floats, power: float) -> Floats:
    """(S,): the fewest seeds that a scored expert answered, of (E, S), times the power."""
    return np.fmin.reduce(np.where(answered > 0, answered, np.nan), axis=0) * power


def score_experts(
    seeds: Distributions, item_mask: Bools, power: float, expert_mask: Bools | None = None
) -> ExpertScores:
    """Score the experts in `expert_mask` (E, S) on the seeds in `item_mask` (I, S)."""
    mask = item_mask.astype(float)
    counts = seeds.bin_indicators @ mask
    if expert_mask is not None:
        counts *= expert_mask
    answered = counts.sum(axis=0)
    sample_size = compute_sample_sizes(answered, power)
    return ExpertScores(
        compute_calibration(counts, seeds.masses, sample_size),
        compute_mean(seeds.information.T @ mask, answered),
        sample_size,
    )


def fit_performance_weights(
    seeds: Pool, item_mask: Bools, experts: ExpertScores, methods: Sequence[str], min_cutoff: float
) -> dict[str, Weighting]:
    """Fit Cooke's weights by each of `methods`, for each column of `item_mask`."""
    passes_cutoff = experts.calibration >= min_cutoff * (1 - SCORE_TOLERANCE)
    calibration = np.where(passes_cutoff, experts.calibration, 0)
    item_weights = Weights(scale_to_unit_maximum(calibration), True)
    information = np.fmax(experts.information, MIN_INFORMATION)
    global_weights = Weights(item_weights.experts * information, False)
    weights = {x: item_weights if x.startswith("item") else global_weights for x in methods}
    fixed_cutoff = np.full(item_mask.shape[1], min_cutoff, dtype=float)
    weightings = {method: Weighting(weights[method], fixed_cutoff) for method in methods}
    if optimised := [method for method in methods if method.endswith("_opt")]:
        # One search serves all methods, as further columns.
        inputs: list[np.ndarray] = [item_mask, calibration, experts.sample_size]
        tiled = [np.concatenate([array] * len(optimised), axis=-1) for array in inputs]
        cutoffs = _optimise_cutoff(seeds, stack_weights([weights[x] for x in optimised]), *tiled)
        for method, cutoff in zip(optimised, cutoffs.reshape(len(optimised), -1), strict=True):
            selected = weights[method].experts * (calibration >= cutoff)
            weightings[method] = Weighting(Weights(selected, weights[method].by_item), cutoff)
    return weightings


def find_pooled_items(distributions: Distributions, weights: Weights) -> Bools:
    """(I, n): whether anybody with weight answered the item."""
    return weights.compute_sums(distributions) > 0


class WeightedMeans:
    """Properties of mixtures that are linear in the experts' distributions."""

    def __init__(self, distributions: Distributions, weights: Weights, item_mask: Bools) -> None:
        self._distributions, self._weights = distributions, weights
        if weights.by_item is False and distributions.is_complete:
            totals = weights.experts.sum(axis=0)
        else:
            totals = weights.compute_sums(distributions)
        self.answered: Bools = item_mask & (totals > 0)  # (I, n)
        self._totals = totals + (totals == 0)

    def compute_mean(self, values: Floats) -> Floats:
        """(..., I, n): the means of `values` (..., I, E); meaningful only where `answered`."""
        result = self._weights.compute_sums(self._distributions, values)
        result /= self._totals
        return result

    def find_exceedances(self) -> Bools:
        """(Q, I, n): whether the realisation is above the pooled quantile at each scored level.

        A mixture's distribution function at the realisation is the mean of the experts'.
        """
        distributions = self._distributions
        level_indices, edges = distributions.seed_level_indices, distributions.edges
        if self._weights.averages_quantiles:
            quantiles = edges.transpose(2, 0, 1)[level_indices + 1]
            errors = np.nan_to_num(distributions.realisations[:, None] - quantiles)
            margins = self.compute_mean(errors - PROBABILITY_TOLERANCE * np.abs(errors))
            return self.answered & (margins > 0)
        positions = distributions.positions
        if distributions.has_limits:
            # Between disjoint supports the function is flat, and the quantile is the lower end.
            positions = positions + 1e-9 * (distributions.realisations[:, None] > edges[:, :, -1])
        thresholds = distributions.levels[level_indices, None, None] + PROBABILITY_TOLERANCE
        exceedances = self.compute_mean(positions) > thresholds
        exceedances &= self.answered
        return exceedances

    def count_bins(self) -> Floats:
        """(Q + 1, n): how many realisations fall in each bin of each mixture."""
        scored_mask = self.answered & self._distributions.seeds[:, None]
        masks = np.concatenate([scored_mask[None], self.find_exceedances()])
        counter_type = np.uint8 if len(scored_mask) < 256 else np.uint16
        counts = np.add.reduce(masks.view(np.uint8), 1, counter_type).astype(float)
        counts[:-1] -= counts[1:]
        return counts


def score_pooled(seeds: Pool, weights: Weights, item_mask: Bools, sample_size: Floats) -> Scores:
    """Score each decision maker, like an expert, on the seeds in `item_mask` (I, n)."""
    means = WeightedMeans(seeds.distributions, weights, item_mask)
    scored_mask, counts = means.answered, means.count_bins()
    return Scores(
        compute_calibration(counts, seeds.distributions.masses, sample_size),
        compute_mean(seeds.sum_information(weights, scored_mask), counts.sum(axis=0)),
    )


def scale_to_unit_maximum(weights: Floats) -> Floats:
    largest = weights.max(axis=0)
    return weights / np.where(largest > 0, largest, 1)


def _optimise_cutoff(
    seeds: Pool, raw_weights: Weights, item_mask: Bools, calibration: Floats, sample_size: Floats
) -> Floats:
    """(S,): the cut-off whose decision maker has the best combined score; the highest, if tied.

    Branch and bound: calibration is cheap and information is not, but by convexity a mixture's
    information is at most the weighted mean of the experts', which prunes most candidates.
    """
    distributions = seeds.distributions
    sorted_calibration = np.sort(calibration.T, axis=1)[:, ::-1]
    distinct_mask = sorted_calibration > 0
    distinct_mask[:, :-1] &= sorted_calibration[:, 1:] < sorted_calibration[:, :-1] * (
        1 - SCORE_TOLERANCE
    )
    subset, rank = np.nonzero(distinct_mask)
    selection_mask = calibration.take(subset, axis=1) >= sorted_calibration[subset, rank]
    candidates = raw_weights.select_columns(subset)
    np.multiply(candidates.experts, selection_mask, out=candidates.experts)

    means = WeightedMeans(distributions, candidates, item_mask.take(subset, axis=1))
    scored_mask, counts = means.answered, means.count_bins()
    calibration_per_seed = compute_calibration(
        counts, distributions.masses, sample_size[subset]
    ) / counts.sum(axis=0)
    mean_information = means.compute_mean(distributions.information)
    upper_bound = calibration_per_seed * np.einsum("in,in->n", mean_information, scored_mask)

    # The bound is exact for a single expert.
    is_single_expert = rank == 0
    combined = np.full(sorted_calibration.shape, -1.0)
    combined[subset, rank] = np.where(is_single_expert, upper_bound, -1)

    def evaluate_candidates(selection_mask: Bools) -> None:
        (indices,) = np.nonzero(selection_mask)
        total = seeds.sum_information(
            candidates.select_columns(indices), scored_mask.take(indices, axis=1)
        )
        combined[subset[indices], rank[indices]] = calibration_per_seed[indices] * total

    candidate_mask = ~is_single_expert & (upper_bound >= combined[subset, 0])
    if len(calibration) >= TWO_PASS_EXPERTS:
        # Evaluating each subset's highest bound first tightens the pruning of the others.
        max_bound = np.zeros(len(sorted_calibration))
        np.maximum.at(max_bound, subset, upper_bound * candidate_mask)
        first_pass_mask = candidate_mask & (upper_bound == max_bound[subset])
        evaluate_candidates(first_pass_mask)
        candidate_mask &= ~first_pass_mask & (upper_bound >= combined.max(axis=1)[subset])
    evaluate_candidates(candidate_mask)

    best = combined.max(axis=1, keepdims=True)
    best_rank = (combined >= best * (1 - SCORE_TOLERANCE)).argmax(axis=1)
    return np.where(
        best[:, 0] >= 0, sorted_calibration[np.arange(len(sorted_calibration)), best_rank], np.nan
    )
