"""Intervals and probabilities from posterior draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from sejxl.core import progress
from sejxl.core.arrays import Floats, Ints
from sejxl.core.limits import check_limit
from sejxl.ranking import limits
from sejxl.ranking.numerics.budget_allocation import BudgetAllocation
from sejxl.ranking.numerics.gibbs import Draw, Schedule
from sejxl.ranking.numerics.models import Estimate
from sejxl.ranking.options import RankingOptions

# Chains run in batches until every standard error is under the schedule's target.
MIN_BATCHES, MAX_SWEEPS = 8, 3_200
MAX_STANDARD_ERROR = 0.01
MAX_STORED_VALUES = 50_000_000
# From this many proposals and reviewers, sweeps are slow, so chains are short and antithetic.
LARGE_CALL_SIZE = 500
LARGE_CALL_SCHEDULE = Schedule(8, 20, 10, target_error=0.009, is_antithetic=True)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """For each entrant. The rows of `scores` are the 5th and 95th percentiles; those of `ranks`
    the 5th, the ends of `lottery_interval`, and the 95th. `standard_error` is the Monte Carlo
    error of `probability`."""

    scores: Floats
    ranks: Floats
    expected_rank: Floats
    probability: Floats
    standard_error: Floats

    def aggregate_groups(self, group: Ints) -> "Uncertainty":
        """Average every field over the entrants that have the same `group`."""

        def compute_group_mean(values: Floats) -> Floats:
            return (np.bincount(group, values) / np.bincount(group))[group]

        return Uncertainty(
            np.array([compute_group_mean(row) for row in self.scores]),
            np.array([compute_group_mean(row) for row in self.ranks]).round(),
            *map(compute_group_mean, (self.expected_rank, self.probability, self.standard_error)),
        )


def simulate_uncertainty(
    estimate: Estimate,
    entrants: Ints,
    allocation: BudgetAllocation,
    direction: int,
    options: RankingOptions,
) -> Uncertainty:
    """`entrants` picks the proposals that compete; `direction` is 1 if high is best, else -1."""
    proposal_count = len(entrants)
    if not proposal_count:
        return Uncertainty(np.empty((2, 0)), np.empty((4, 0)), *np.empty((3, 0)))
    schedule, draws = _start_sampler(estimate, options.random_seed)
    chain_count, batch_sweeps = schedule.chain_count, schedule.batch_sweeps
    half_width = 50 * options.lottery_interval
    stride = -(-MIN_BATCHES * batch_sweeps * chain_count * proposal_count // MAX_STORED_VALUES)
    scores = np.empty(
        (-(-MIN_BATCHES * batch_sweeps // stride), chain_count, proposal_count), np.float32
    )
    ranks = np.empty(scores.shape, np.uint16)
    # A batch mean of a chain, or of an antithetic pair, counts as one independent estimate.
    sums, squares, rank_sums = np.zeros((3, proposal_count))
    for batch_index in range(1, MAX_SWEEPS // batch_sweeps + 1):
        probabilities = np.zeros((chain_count, proposal_count))
        for sweep, draw in enumerate(islice(draws, batch_sweeps), (batch_index - 1) * batch_sweeps):
            score = draw.score.take(entrants, axis=-1)
            rank, cutoff = allocation.compute_thresholds(direction * score)
            margin = direction * draw.mean.take(entrants, axis=-1) - cutoff
            probabilities += ndtr(margin / draw.sd.take(entrants, axis=-1))
            rank_sums += rank.sum(axis=0)
            if batch_index <= MIN_BATCHES and sweep % stride == 0:
                scores[sweep // stride], ranks[sweep // stride] = score, rank
        means = probabilities.reshape(1 + schedule.is_antithetic, -1, proposal_count).mean(axis=0)
        means /= batch_sweeps
        sums += means.sum(axis=0)
        squares += (means**2).sum(axis=0)
        batch_count = batch_index * len(means)
        error = np.sqrt(
            np.maximum(squares - sums**2 / batch_count, 0) / (batch_count * (batch_count - 1))
        )
        converged = batch_index >= MIN_BATCHES and error.max() <= schedule.target_error
        progress.report_progress(
            "Sampling", batch_index, batch_index if converged else max(MIN_BATCHES, batch_index + 1)
        )
        if converged:
            break
    return Uncertainty(
        scores=estimate.to_mark_units(_compute_percentiles(scores, [5, 95])),
        ranks=_compute_percentiles(ranks, [5, 50 - half_width, 50 + half_width, 95]),
        expected_rank=rank_sums / (batch_index * chain_count * batch_sweeps),
        probability=sums / batch_count,
        standard_error=error,
    )


def compute_pass_probability(
    estimate: Estimate, threshold: float, direction: int, seed: int
) -> Floats:
    """The probability that each score is at least as good as `threshold`."""
    cutoff = np.ceil(direction * threshold) - 0.5 if estimate.is_integer else direction * threshold
    tolerance = 1e-12 * (abs(cutoff) or 1)
    probabilities = np.zeros(len(estimate.fit.score))
    schedule, draws = _start_sampler(estimate, seed)
    sweep_count = 2 * schedule.batch_sweeps
    for draw in islice(draws, sweep_count):
        margin = direction * (estimate.centre + estimate.unit * draw.mean) - cutoff + tolerance
        probability = ndtr(margin / (estimate.unit * draw.sd + tolerance / 100))
        probabilities += np.atleast_2d(probability).mean(axis=0)
    return probabilities / sweep_count


def _start_sampler(estimate: Estimate, seed: int) -> tuple[Schedule, Iterator[Draw]]:
    proposal_count = len(estimate.fit.score)
    advice = "So many can be ranked, but not given intervals."
    check_limit(limits.SAMPLED_PROPOSALS, proposal_count, "proposals", advice)
    size = proposal_count + len(estimate.fit.bias)
    # In a small call, further chains add almost no time.
    schedule = Schedule(8 if estimate.is_integer else min(max(4_000 // size, 8), 32))
    if size >= LARGE_CALL_SIZE and not estimate.is_integer:
        schedule = LARGE_CALL_SCHEDULE
    return schedule, estimate.iter_draws(schedule, np.random.default_rng(seed))


def _compute_percentiles(
    samples: NDArray[np.float32] | NDArray[np.uint16], percents: list[float]
) -> Floats:
    """Return order statistics, at indices that are symmetric about the median."""
    draws = samples.reshape(-1, samples.shape[-1])
    indices = np.rint(np.array(percents) / 100 * (len(draws) - 1)).astype(np.intp)
    blocks = np.array_split(draws, -(-draws.shape[1] // 128), axis=1)
    ordered = (np.sort(block.T.astype(np.float32, order="C"))[:, indices] for block in blocks)
    return np.concatenate(list(ordered), dtype=float).T
