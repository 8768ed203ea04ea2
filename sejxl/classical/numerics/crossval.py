"""Cross-validation (Colson and Cooke 2017): fit weights on some seeds and test on the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import comb

import numpy as np

from sejxl.classical.numerics.model import Model
from sejxl.classical.numerics.scores import (
    SCORE_TOLERANCE,
    Scores,
    compute_calibration,
    compute_mean,
)
from sejxl.classical.numerics.subsets import (
    MAX_OPERATIONS,
    compute_chunk_size,
    compute_subset_limit,
    iter_all_subsets,
    iter_random_subsets,
    merge_chunks,
)
from sejxl.classical.numerics.weighting import (
    WeightedMeans,
    compute_sample_sizes,
    find_pooled_items,
    score_pooled,
)
from sejxl.core.arrays import Bools, Floats
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_count
from sejxl.core.limits import check_limit
from sejxl.core.progress import report_progress

# Every split of a training size is used up to this many, which covers any study of 21 seeds.
EXACT_SPLITS = 400_000
SAMPLED_SPLITS = 10_000


@dataclass(frozen=True)
class CrossValidation:
    """The mean test scores for one training size: calibration, information and combined."""

    training: int
    split_count: int
    skipped_count: int  # splits without a decision maker that answers a test seed
    is_sampled: bool
    weighted: Floats  # (3,)
    equal: Floats  # (3,)
    win_rate: float


def get_main_training_size(model: Model) -> int:
    """Return the setting `training` if it is a number, else 80% with at least one test seed."""
    seed_count, training = int(model.distributions.seeds.sum()), model.options.training
    return training if isinstance(training, int) else min(round(0.8 * seed_count), seed_count - 1)


def list_training_sizes(model: Model) -> Sequence[int]:
    """The sizes that the setting `training` asks for."""
    if model.options.training == "all":
        return range(1, int(model.distributions.seeds.sum()))
    return [get_main_training_size(model)]


def run_cross_validation(
    model: Model,
    sizes: Sequence[int],
    max_operations: int = MAX_OPERATIONS,
    max_exact_splits: int = EXACT_SPLITS,
) -> list[CrossValidation]:
    """Validate the model's method against equal weights, for each training size.

    A size with more than `max_exact_splits` splits gets a seeded sample of them.
    """
    seed_count = int(model.distributions.seeds.sum())
    if seed_count < 2:
        raise InputError.from_location(
            "", f"Cross-validation needs at least 2 seeds, and this study has {seed_count}."
        )
    method = model.options.method
    if method == "user" or not model.sample_size:
        model.require_method(method)
    for size in sizes:
        if not 1 <= size < seed_count:
            raise InputError.from_location(
                "training",
                f"With {seed_count} seeds, this must be from 1 to {seed_count - 1}, not {size}.",
            )
    subset_counts = [comb(seed_count, size) for size in sizes]
    split_counts = [
        subset_count if subset_count <= max_exact_splits else min(max_exact_splits, SAMPLED_SPLITS)
        for subset_count in subset_counts
    ]
    total = sum(split_counts)
    check_limit(
        compute_subset_limit(model, seed_count // 2, max_operations),
        total,
        f"splits for {format_count(len(model.panel.experts), 'expert')} and {seed_count:,} seeds",
        "Ask for one training size, or use a method without optimisation.",
    )

    evaluator = _SplitEvaluator(model)
    chunk_size = compute_chunk_size(model, seed_count)
    masks = chain.from_iterable(
        _iter_splits(model, size, split_count if split_count < subset_count else None, chunk_size)
        for size, subset_count, split_count in zip(sizes, subset_counts, split_counts, strict=True)
    )
    # By training size: the sums of the seven scores, and the number of usable splits.
    sums, completed_count = np.zeros((8, seed_count)), 0
    for training_mask in merge_chunks(masks, chunk_size):
        split_scores = evaluator.evaluate_splits(training_mask)
        split_sizes = training_mask.sum(axis=0)
        sums += [np.bincount(split_sizes, row, seed_count) for row in split_scores]
        completed_count += len(split_sizes)
        report_progress("Cross-validating", completed_count, total)
    used_counts, means = sums[7].astype(np.int64).tolist(), compute_mean(sums[:7], sums[7]).T
    return [
        CrossValidation(
            size,
            used_counts[size],
            split_count - used_counts[size],
            split_count < subset_count,
            means[size, :3],
            means[size, 3:6],
            means[size, 6],
        )
        for size, subset_count, split_count in zip(sizes, subset_counts, split_counts, strict=True)
    ]


def _iter_splits(
    model: Model, size: int, sample_count: int | None, chunk_size: int
) -> Iterator[Bools]:
    seed_count = int(model.distributions.seeds.sum())
    if sample_count:
        rng = np.random.default_rng([model.options.random_seed, size])
        return iter_random_subsets(seed_count, size, sample_count, chunk_size, rng)
    if size > seed_count / 2:
        return (~test for test in iter_all_subsets(seed_count, seed_count - size, chunk_size))
    return iter_all_subsets(seed_count, size, chunk_size)


class _SplitEvaluator:
    def __init__(self, model: Model) -> None:
        self._model, self._pool = model, model.seed_pool
        distributions = self._pool.distributions
        # The equal-weight decision maker is the same in every split, like one more expert.
        weights = model.get_weights("equal")
        answered = find_pooled_items(distributions, weights)
        bins = WeightedMeans(distributions, weights, answered).find_exceedances().sum(axis=0)
        self._equal_hits = ((bins == np.arange(len(distributions.masses))) & answered).T.astype(
            float
        )
        information = self._pool.compute_information(
            self._pool.compute_quantiles(weights, distributions.levels, answered), weights
        )
        self._equal_information = np.where(answered, information, 0)[:, 0]

    def evaluate_splits(self, training: Bools) -> Floats:
        """(8, S): both decision makers' three test scores, 1 for a win, and 1; 0 if unusable."""
        options, distributions = self._model.options, self._pool.distributions
        (weights,), _ = self._model.fit_subsets([options.method], training)

        test = (~training).astype(float)
        size = compute_sample_sizes(distributions.answered.T @ test, options.calibration_power)
        weighted = score_pooled(self._pool, weights, ~training, size)
        counts = self._equal_hits @ test
        equal = Scores(
            compute_calibration(counts, distributions.masses, size),
            compute_mean(self._equal_information @ test, counts.sum(axis=0)),
        )
        wins = weighted.combined > equal.combined * (1 + SCORE_TOLERANCE)
        rows = [
            (scores.calibration, scores.information, scores.combined)
            for scores in (weighted, equal)
        ]
        usable_mask = ~np.isnan(weighted.combined)
        return np.where(usable_mask, [*rows[0], *rows[1], wins, usable_mask], 0)
