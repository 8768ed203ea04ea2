"""The paper's equation 9: a reviewer gives exactly score + bias, or else any other mark.

Marks and scores count steps from the lowest mark; a bias is a whole number of steps.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import betaln, softmax

from sejxl.core.arrays import Floats, Ints
from sejxl.ranking.numerics.marks import Marks, sum_by_group

# The Beta prior of a reviewer's probability of giving exactly score + bias.
PRIOR_HITS, PRIOR_MISSES = 4, 2
# Messages consider the biases up to this size, which have 99% of the prior.
MAX_MESSAGE_BIAS, MESSAGE_ITERATIONS = 6, 30
# Restarts from posterior draws, and the limit of restarts times marks.
MAX_RESTARTS, RESTART_MARKS = 200, 100_000


class DiscreteModel:
    def __init__(self, marks: Marks, lowest: int, highest: int) -> None:
        self.marks, self.lowest, self.level_count = marks, lowest, highest - lowest + 1
        self.steps = np.rint(marks.value - lowest).astype(np.intp)
        self.biases = np.arange(1 - self.level_count, self.level_count)
        self._bias_prior = -np.log(2) * np.abs(self.biases)

    def find_mode(self, normal_score: Floats) -> tuple[Ints, Ints]:
        """Return the most probable scores and biases that coordinate ascent finds.

        The starts are `normal_score` rounded, the result of belief propagation (which outliers do
        not distort), posterior draws, and the best so far ± 1. Each connected group keeps its own
        maximum, and among equally probable scores a proposal takes the nearest to `normal_score`.
        """
        distance = np.abs(np.arange(self.level_count) - (normal_score - self.lowest)[:, None])
        tie_breaker = -1e-9 * distance / self.level_count
        log_posterior, score, bias = self._maximise_posterior(
            tie_breaker.argmax(axis=1), tie_breaker
        )

        def restart_ascent(start: Ints) -> None:
            candidate = self._maximise_posterior(start.clip(0, self.level_count - 1), tie_breaker)
            is_better = candidate[0] > log_posterior + 1e-8
            group_indices = np.arange(len(log_posterior)), *self.marks.groups
            for best, new, group in zip(
                (log_posterior, score, bias), candidate, group_indices, strict=True
            ):
                np.copyto(best, new, where=is_better[group])

        restart_ascent((self._propagate_beliefs() + tie_breaker).argmax(axis=1))
        # A fixed seed, since no score may depend on `random_seed`.
        draws = self.iter_draws(score, np.random.default_rng(0))
        for start in islice(draws, min(MAX_RESTARTS, RESTART_MARKS // len(self.steps))):
            restart_ascent(start)
        for start in score + 1, score - 1:
            restart_ascent(start)
        return score, bias

    def _maximise_posterior(self, score: Ints, tie_breaker: Floats) -> tuple[Floats, Ints, Ints]:
        """Run coordinate ascent; return each group's log posterior, the scores and the biases."""
        counts = self.marks.per_reviewer[:, None]
        previous_total = -np.inf
        while True:
            hits = self._count_hits(score)
            alpha, beta = hits + PRIOR_HITS - 1, counts - hits + PRIOR_MISSES - 1
            hit_probability = alpha / (alpha + beta)
            fit = (
                alpha * np.log(hit_probability)
                + beta * np.log1p(-hit_probability)
                + self._compute_bias_term(hits)
            )
            bias_index = (fit - 1e-11 * np.abs(self.biases)).argmax(axis=1)
            bias = self.biases[bias_index]
            log_posterior = sum_by_group(self.marks.groups[1], fit.max(axis=1))
            score_likelihood = self._compute_score_likelihood(
                bias, hit_probability[np.arange(len(bias_index)), bias_index]
            )
            next_score = (score_likelihood + tie_breaker).argmax(axis=1)
            if log_posterior.sum() <= previous_total or np.array_equal(next_score, score):
                return log_posterior, score, bias
            score, previous_total = next_score, log_posterior.sum()

    def _propagate_beliefs(self) -> Floats:
        """Each proposal's log probability of each score, up to a constant, by belief propagation.

        A message has a row for each mark and a column for each bias that could explain it.
        """
        marks, biases = self.marks, np.arange(-MAX_MESSAGE_BIAS, MAX_MESSAGE_BIAS + 1)
        implied_score = self.steps[:, None] - biases
        on_scale = (implied_score >= 0) & (implied_score < self.level_count)
        score_cell = marks.proposal[:, None] * self.level_count + implied_score * on_scale
        bias_cell = marks.reviewer[:, None] * len(biases) + np.arange(len(biases))
        gain = ((self.level_count - 1) * PRIOR_HITS / PRIOR_MISSES - 1) * on_scale
        to_reviewer = np.zeros(implied_score.shape)
        for _ in range(MESSAGE_ITERATIONS):
            evidence = np.bincount(bias_cell.ravel(), to_reviewer.ravel())[bias_cell] - to_reviewer
            to_proposal = np.log1p(gain * softmax(evidence - np.log(2) * np.abs(biases), axis=1))
            beliefs = sum_by_group(
                score_cell.ravel(), to_proposal.ravel(), len(marks.proposals) * self.level_count
            ).reshape(-1, self.level_count)
            marginal = softmax(beliefs, axis=1).take(score_cell) * on_scale
            cavity = marginal * np.exp(-to_proposal)
            total = 1 + (cavity - marginal).sum(axis=1, keepdims=True)
            to_reviewer = np.log1p(gain * cavity / total)
        return beliefs

    def iter_draws(self, score: Ints, rng: np.random.Generator) -> Iterator[Ints]:
        """Yield Gibbs draws of the scores indefinitely."""
        counts = self.marks.per_reviewer
        # A reviewer's likelihood depends only on their numbers of marks and of hits.
        workloads, workload = np.unique(counts, return_inverse=True)
        hit_counts = np.arange(counts.max() + 1)
        misses = np.maximum(workloads[:, None] - hit_counts, 0)
        likelihood = betaln(hit_counts + PRIOR_HITS, misses + PRIOR_MISSES)
        while True:
            hits = self._count_hits(score)
            bias_index = _sample_categorical(
                likelihood[workload[:, None], hits] + self._compute_bias_term(hits), rng
            )
            hit_count = hits[np.arange(len(hits)), bias_index]
            hit_probability = rng.beta(hit_count + PRIOR_HITS, counts - hit_count + PRIOR_MISSES)
            bias = self.biases[bias_index]
            score = _sample_categorical(self._compute_score_likelihood(bias, hit_probability), rng)
            score = self._sample_shift(score, bias, rng)
            yield score

    def _sample_shift(self, score: Ints, bias: Ints, rng: np.random.Generator) -> Ints:
        """A Metropolis step that moves a mark between a whole group's scores and its biases."""
        proposals, reviewers = self.marks.groups
        shift = rng.integers(-1, 2, proposals.max() + 1)
        shifted_score, shifted_bias = score + shift[proposals], np.abs(bias - shift[reviewers])
        off_scale = sum_by_group(
            proposals, (shifted_score < 0) | (shifted_score >= self.level_count)
        )
        off_scale += sum_by_group(reviewers, shifted_bias >= self.level_count)
        odds = 2 ** sum_by_group(reviewers, np.abs(bias) - shifted_bias).clip(-999, 0)
        accepted = (off_scale == 0) & (rng.random(len(shift)) < odds)
        return np.where(accepted[proposals], shifted_score, score)

    def _compute_bias_term(self, hits: Ints) -> Floats:
        """The bias's prior, and the gain of a hit over a miss that is spread over other marks."""
        return self._bias_prior + hits * np.log(self.level_count - 1)

    def _count_hits(self, score: Ints) -> Ints:
        """For each reviewer and each bias, how many of their marks are exactly score + bias."""
        marks, width = self.marks, len(self.biases)
        cell = marks.reviewer * width + self.steps - score[marks.proposal] + self.level_count - 1
        return np.bincount(cell, minlength=len(marks.reviewers) * width).reshape(-1, width)

    def _compute_score_likelihood(self, bias: Ints, hit_probability: Floats) -> Floats:
        """For each proposal, the log likelihood of each score, up to a constant."""
        marks = self.marks
        implied_score = self.steps - bias[marks.reviewer]
        on_scale = (implied_score >= 0) & (implied_score < self.level_count)
        log_odds = np.log(hit_probability * (self.level_count - 1) / (1 - hit_probability))
        cell = marks.proposal * self.level_count + implied_score * on_scale
        cell_count = len(marks.proposals) * self.level_count
        sums = sum_by_group(cell, log_odds[marks.reviewer] * on_scale, cell_count)
        return sums.reshape(-1, self.level_count)


def _sample_categorical(log_weights: Floats, rng: np.random.Generator) -> Ints:
    """Sample a column index for each row, with probability proportional to its weight."""
    cumulative = np.exp(log_weights - log_weights.max(axis=1, keepdims=True)).cumsum(axis=1)
    return (cumulative > cumulative[:, -1:] * rng.random((len(cumulative), 1))).argmax(axis=1)
