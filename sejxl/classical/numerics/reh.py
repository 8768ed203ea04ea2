"""The Random Expert Hypothesis: a permutation test of the experts' scores.

An answer's bin and information do not depend on who gave it. So each answer is packed into one
integer, and the sum of a random expert's integers holds both their bin counts and information.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sejxl.classical import limits
from sejxl.classical.numerics.distributions import Distributions
from sejxl.classical.numerics.levels import reduce_to_shared_levels
from sejxl.classical.numerics.panel import Panel
from sejxl.classical.numerics.scores import SCORE_TOLERANCE, compute_calibration
from sejxl.classical.numerics.shuffling import draw_permutations
from sejxl.classical.options import ClassicalOptions
from sejxl.core.arrays import Bools, Floats
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_count
from sejxl.core.limits import check_limit
from sejxl.core.progress import report_progress

Packed = NDArray[np.int64]

STATISTICS = tuple(
    f"{summary} {score}"
    for score in ("combined", "calibration")
    for summary in ("max", "mean", "sd", "min")
)
# The number of scrambles whose maximum score is stored for the histogram.
KEPT_SCRAMBLES = 10_000
# Words of random experts' totals per batch, and seeds per draw of permutations.
BATCH_WORDS = 120_000
BATCH_SEEDS = 24
# Bin counts that pack into this many bits get their calibration from a table.
TABLE_BITS = 22
# A table with up to this many possible bin counts is filled in advance, any other on demand.
PREFILLED_CODES = 30_000


@dataclass(frozen=True)
class RandomExpertTest:
    """For each of `STATISTICS`, the real panel's value and its percentile among scrambles."""

    observed: Floats
    percentile: Floats
    p_value: Floats
    panel: Panel  # the experts and seeds that took part
    combined: Floats  # (E,): the real experts' combined scores
    scrambled_maxima: Floats  # the best combined score in each of the first scrambles


def select_complete_answers(panel: Panel) -> tuple[Bools, Bools]:
    """The experts who answered every seed, and the seeds that anybody answered."""
    seed_mask = panel.seeds & panel.answered.any(axis=0)
    return np.asarray(panel.answered[:, seed_mask].all(axis=1)), seed_mask


def run_random_expert_test(
    panel: Panel, options: ClassicalOptions, max_shuffled_answers: int = limits.SHUFFLED_ANSWERS
) -> RandomExpertTest:
    """Compare the panel with `options.scrambles` panels, each shuffled within every seed."""
    panel = reduce_to_shared_levels(panel.select_subset(*select_complete_answers(panel)))
    expert_count, seed_count = len(panel.experts), len(panel.items)
    if expert_count < 2 or seed_count < 2:
        raise InputError.from_location(
            "",
            "The Random Expert Hypothesis needs at least 2 seeds and 2 experts who answered all "
            f"of them. This study has {format_count(seed_count, 'answered seed')}"
            + (f" and {format_count(expert_count, 'such expert')}." if seed_count else "."),
        )
    scrambles = options.scrambles
    check_limit(
        max_shuffled_answers // (expert_count * seed_count),
        scrambles,
        f"scrambles of {expert_count:,} experts by {seed_count:,} seeds",
        "Ask for fewer scrambles.",
    )
    distributions = Distributions.from_panel(panel, options.overshoot)
    packing = _Packing(distributions, options.calibration_power)
    calibration, combined = packing.score_totals(packing.answers.sum(axis=1)[:, :, None])
    observed = _compute_statistics(calibration, combined)
    # A standard deviation near 0 carries the rounding error of the scores themselves.
    tolerance = SCORE_TOLERANCE * observed[[0, 1, 0, 3, 4, 5, 4, 7]]

    rng = np.random.Generator(np.random.SFC64(options.random_seed))
    batch_size = min(max(BATCH_WORDS // (expert_count * len(packing.answers)), 64), scrambles)
    below_counts = np.zeros(len(STATISTICS))
    above_counts = np.zeros(len(STATISTICS))
    maxima, periods = [], _select_periods(expert_count, seed_count, batch_size)
    for start in range(0, scrambles, batch_size):
        count = min(batch_size, scrambles - start)
        statistics = _compute_statistics(
            *packing.score_totals(_sum_scrambled_answers(packing.answers, periods, count, rng))
        )
        # Counting row by row is several times faster than along an axis.
        below_counts += list(map(np.count_nonzero, statistics < observed - tolerance))
        above_counts += list(map(np.count_nonzero, statistics > observed + tolerance))
        if start < KEPT_SCRAMBLES:
            maxima.append(statistics[0, : KEPT_SCRAMBLES - start])
        report_progress("Scrambling the panel", start + count, scrambles)

    lower_tail = np.array([name.startswith("min") for name in STATISTICS])
    extreme_counts = scrambles - np.where(lower_tail, above_counts, below_counts)
    # The packed information is rounded, so the real panel is reported from the unrounded.
    exact_combined = calibration * distributions.information.mean(axis=0)[:, None]
    return RandomExpertTest(
        _compute_statistics(calibration, exact_combined)[:, 0],
        below_counts / scrambles,
        (1 + extreme_counts) / (1 + scrambles),
        panel,
        exact_combined[:, 0],
        np.concatenate(maxima),
    )


class _Packing:
    """Answers (words, I, E) as integers, such that adding them up also counts the bins.

    The first word holds the information in fixed point. The bin is a 1 in one digit of a number in
    base (seed count + 1). That number goes in the first word's low bits if it is small, and its
    calibration is then looked up; otherwise it takes further words.
    """

    def __init__(self, distributions: Distributions, power: float) -> None:
        self._seeds, self._masses = len(distributions.bins), distributions.masses
        self._sample_size = self._seeds * power
        # The last bin needs no digit: its count is the remainder.
        self._base, digit_count = self._seeds + 1, len(distributions.levels)
        self._uses_table = self._base**digit_count <= 1 << TABLE_BITS
        self._table = np.zeros(self._base**digit_count if self._uses_table else 0)
        self._bits = len(self._table).bit_length()
        self._word, digit_index = np.divmod(np.arange(digit_count), 62 // self._base.bit_length())
        self._value = self._base**digit_index
        codes = np.zeros((self._word[-1] + 1, digit_count + 1), dtype=np.int64)
        codes[self._word, np.arange(digit_count)] = self._value
        self._unit = max(distributions.information.max(axis=1).sum(), 1e-9) / 2.0 ** (
            62 - self._bits
        )
        fixed_point = (
            np.rint(distributions.information / self._unit).astype(np.int64)[None] << self._bits
        )
        bins = codes.take(distributions.bins, axis=1)
        self.answers: Packed = (
            fixed_point | bins if self._uses_table else np.concatenate([fixed_point, bins])
        )
        self._is_prefilled = math.comb(self._seeds + digit_count, digit_count) <= PREFILLED_CODES
        if self._uses_table and self._is_prefilled:
            valid_codes = _list_valid_codes(self._base, digit_count)
            self._table[valid_codes] = self._compute_calibration(valid_codes[None])

    def score_totals(self, totals: Packed) -> tuple[Floats, Floats]:
        """The calibration and the combined score (E, n), from sums of answers (words, E, n)."""
        if self._uses_table:
            codes = totals[0] & ((1 << self._bits) - 1)
            calibration = self._table.take(codes)
            if not self._is_prefilled and calibration.min() == 0:
                missing_codes = _find_distinct(codes[calibration == 0])
                self._table[missing_codes] = self._compute_calibration(missing_codes[None])
                calibration = self._table.take(codes)
        else:
            words = totals[1:].reshape(len(totals) - 1, -1)
            calibration = self._compute_calibration(words).reshape(totals.shape[1:])
        combined = (totals[0] >> self._bits) * (self._unit / self._seeds)
        combined *= calibration
        return calibration, combined

    def _compute_calibration(self, words: Packed) -> Floats:
        counts = words[self._word] // self._value[:, None] % self._base
        counts = np.vstack([counts, self._seeds - counts.sum(axis=0)])
        return compute_calibration(counts, self._masses, self._sample_size)


def _select_periods(expert_count: int, seed_count: int, batch_size: int) -> list[int]:
    """For each seed, after how many scrambles of a batch its permutations repeat.

    The periods are distinct primes whose products exceed `batch_size`, so two scrambles share the
    permutation of at most one seed. That only relabels the experts, so the scrambles' statistics
    are pairwise independent, and a percentile has the binomial standard error.
    """
    is_prime = np.ones(batch_size, dtype=bool)
    for factor in range(2, math.isqrt(batch_size) + 1):
        is_prime[factor * factor :: factor] = False
    # A small panel repeats less, since its error would otherwise have heavier tails than normal.
    min_period = max(math.isqrt(batch_size) + 1, 2 * batch_size // (expert_count * seed_count))
    primes = np.flatnonzero(is_prime[min_period:]) + min_period
    return [*primes.tolist(), *[batch_size] * seed_count][:seed_count]


def _sum_scrambled_answers(
    answers: Packed, periods: list[int], count: int, rng: np.random.Generator
) -> Packed:
    """(words, E, count): each random expert's answers, added up."""
    word_count, seed_count, expert_count = answers.shape
    totals = np.zeros((word_count, count + max(periods), expert_count), dtype=np.int64)
    for first_seed in range(0, seed_count, BATCH_SEEDS):
        batch_periods = periods[first_seed : first_seed + BATCH_SEEDS]
        orders, start = draw_permutations(rng, expert_count, sum(batch_periods)).T, 0
        for seed, period in enumerate(batch_periods, first_seed):
            repeat_count = -(-count // period)
            cycles = totals[:, : repeat_count * period].reshape(word_count, repeat_count, -1)
            cycles += answers[:, seed].take(orders[start : start + period].reshape(1, -1), axis=1)
            start += period
    return np.ascontiguousarray(totals[:, :count].swapaxes(1, 2))


def _list_valid_codes(base: int, digit_count: int) -> Packed:
    """Return the numbers of `digit_count` digits whose digit sum is below `base`."""
    codes = digit_sums = np.zeros(1, dtype=np.int64)
    for _ in range(digit_count):
        indices, digits = np.nonzero(digit_sums[:, None] + np.arange(base) < base)
        codes, digit_sums = codes[indices] * base + digits, digit_sums[indices] + digits
    return codes


def _find_distinct(codes: Packed) -> Packed:
    codes.sort()
    return codes[np.append(True, codes[1:] != codes[:-1])]


def _compute_statistics(calibration: Floats, combined: Floats) -> Floats:
    """(8, n): `STATISTICS` of panels whose experts' scores are (E, n)."""
    result, deviations = np.empty((2, 4, combined.shape[1])), np.empty(combined.shape)
    for scores, (maximum, mean, sd, minimum) in zip((combined, calibration), result, strict=True):
        scores.max(axis=0, out=maximum)
        scores.min(axis=0, out=minimum)
        np.subtract(scores, scores.mean(axis=0, out=mean), out=deviations)
        np.sqrt(np.einsum("en,en->n", deviations, deviations) / (len(scores) - 1), out=sd)
    return result.reshape(len(STATISTICS), -1)
