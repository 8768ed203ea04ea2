"""Tests of whether an expert's distribution functions at the realisations look uniform.

Each takes `positions` (E, n), sorted along the rows, and returns p-values (E,). Every default run
needs them, and importing scipy.stats would take longer than the rest of its analysis; the tests
compare them with scipy.stats.
"""

import numpy as np
from numpy.fft import irfft, rfft
from scipy.special import gamma, kv, rgamma, smirnov

from sejxl.core.arrays import Floats

# The Anderson-Darling statistic beyond which its p-value is extrapolated.
_EXTRAPOLATION_THRESHOLD = 6.0
# Up to this many seeds, Durbin's matrix power is quick and cannot overflow.
_MAX_DURBIN_SEEDS = 140


def run_ks_test(positions: Floats) -> Floats:
    """The exact two-sided Kolmogorov-Smirnov test."""
    seed_count = positions.shape[1]
    above = np.arange(1, seed_count + 1) / seed_count - positions
    statistics = np.maximum(above, 1 / seed_count - above).max(axis=1)
    if seed_count > _MAX_DURBIN_SEEDS:
        from scipy.stats import kstwo

        return kstwo.sf(statistics, seed_count)
    # In the tail, the probability of crossing both boundaries is 0 or negligible.
    p_values = 2 * smirnov(seed_count, statistics)
    for index in np.flatnonzero((statistics < 0.5) & (seed_count * statistics**2 < 4)):
        p_values[index] = 1 - _compute_kolmogorov_cdf(statistics[index], seed_count)
    return np.clip(p_values, 0, 1)


def _compute_kolmogorov_cdf(statistic: float, count: int) -> float:
    """By Durbin's matrix formula, as given by Marsaglia, Tsang and Wang (2003)."""
    centre = int(count * statistic)
    remainder, orders = centre + 1 - count * statistic, np.arange(1, 2 * centre + 2)
    matrix = rgamma(orders[:, None] - orders + 2)
    corrections = remainder**orders * rgamma(orders + 1)
    matrix[:, 0] -= corrections
    matrix[-1] -= corrections[::-1]
    matrix[-1, 0] += max(2 * remainder - 1, 0) ** len(orders) * rgamma(len(orders) + 1)
    power = np.linalg.matrix_power(matrix, count)
    return float(power[centre, centre] * np.prod(np.arange(1, count + 1) / count))


def run_cvm_test(positions: Floats) -> Floats:
    """The Cramér-von Mises test, by the series of Csörgő and Faraway (1996) with its 1/n term."""
    count = positions.shape[1]
    if count == 1:
        return _run_single_seed_test(positions)
    expected = (np.arange(count) + 0.5) / count
    statistics = 1 / (12 * count) + ((positions - expected) ** 2).sum(axis=1)
    # The terms fall as exp(-2k² / statistic).
    k = np.arange(3 + int(3.5 * np.sqrt(statistics.max())))[:, None]
    coefficients = gamma(k + 0.5) * rgamma(k + 1) / np.pi**1.5

    def compute_bessel_terms(offset: int) -> tuple[Floats, Floats, Floats]:
        z = (4 * k + offset) ** 2 / (16 * statistics)
        first, third = (np.exp(-z) * kv(order, z) for order in (0.25, 0.75))
        fifth = third + first / (2 * z)
        return first, z**0.75 * (first + third), z**1.25 * (2 * first + 3 * third - fifth)

    (bessel, d2_1, d3_1), (_, d2_3, _), (_, d2_5, d3_5) = map(compute_bessel_terms, (1, 3, 5))
    limit_terms = coefficients * np.sqrt((4 * k + 1) / statistics) * bessel
    correction_terms = coefficients * (
        (2 * k + 1) * (16 * d2_3 + 7 * d2_1 + 7 * d2_5) / (144 * statistics**0.75)
        + (d3_1 + 6 * (2 * k + 1) * (2 * k + 3) * d3_5) / (72 * statistics**1.25)
    )
    cdf = _sum_series(limit_terms) * (1 + 1 / (12 * count)) - _sum_series(correction_terms) / count
    cdf[statistics <= 1 / (12 * count)], cdf[statistics >= count / 3] = 0, 1
    return np.clip(1 - cdf, 0, 1)


def _sum_series(terms: Floats) -> Floats:
    """Sum each column up to its first term below 1e-7, which is where scipy.stats stops."""
    small_mask = np.abs(terms) < 1e-7
    return np.asarray((terms * (small_mask.cumsum(axis=0) - small_mask == 0)).sum(axis=0))


def run_ad_test(positions: Floats) -> Floats:
    """By the approximation of Marsaglia and Marsaglia (2004), with their correction for n."""
    seed_count = positions.shape[1]
    if seed_count == 1:
        return _run_single_seed_test(positions)
    # A realisation on the very end of the range makes the statistic infinite.
    clipped = np.clip(positions, 1e-300, 1 - 1e-16)
    logs = np.log(clipped) + np.log1p(-clipped[:, ::-1])
    z = -seed_count - logs @ np.arange(1, 2 * seed_count, 2) / seed_count
    capped_z = np.minimum(z, _EXTRAPOLATION_THRESHOLD)
    limiting_cdf = _compute_limiting_cdf(capped_z)
    tail = 1 - limiting_cdf - _compute_finite_sample_correction(limiting_cdf, seed_count)
    # The correction does not vanish in the far tail, where it would hold the p-value at
    # 0.0006 / n. There the tail is made to fall as the limiting distribution's does.
    return np.clip(tail * np.exp(capped_z - z) * np.sqrt(capped_z / z), 0, 1)


def run_crps_test(positions: Floats) -> Floats:
    """The probability that a sum of n squared uniforms is at least Σ(2u - 1)².

    A squared uniform is put on a lattice that keeps its mean, and summed by Fourier transform.
    Tilting it towards the observed sum first keeps the relative error small far into the tail.
    """
    seed_count = positions.shape[1]
    sums = ((2 * positions - 1) ** 2).sum(axis=1)
    if seed_count == 1:
        return 1 - np.sqrt(sums)
    cells = int(np.clip(4096 // seed_count, 64, 1024))
    lattice = np.arange(cells + 1) / cells
    # A point's mass is the second difference of the integrated distribution function.
    mass = np.diff(np.diff(2 / 3 * lattice**1.5) * cells, prepend=0, append=1)
    tilts = np.concatenate([[0], np.geomspace(0.05, cells, 60)])
    tilted = mass * np.exp(np.outer(tilts, lattice - 1))
    scales = tilted.sum(axis=1)
    tilt_indices = np.abs((tilted @ lattice / scales)[:, None] - sums / seed_count).argmin(axis=0)

    length = min(factor << (seed_count * cells // factor).bit_length() for factor in (1, 3, 5, 9))
    totals = np.arange(seed_count * cells + 1) / cells
    result = np.empty(len(sums))
    for tilt_index in np.unique(tilt_indices):
        summed = irfft(rfft(tilted[tilt_index] / scales[tilt_index], length) ** seed_count, length)[
            : len(totals)
        ]
        for expert in np.flatnonzero(tilt_indices == tilt_index):
            excess = totals - sums[expert]
            first = np.searchsorted(excess, -0.5 / cells)
            tail_weights = np.minimum(excess[first:] * cells + 0.5, 1) * np.exp(
                -tilts[tilt_index] * excess[first:]
            )
            log_scale = seed_count * np.log(scales[tilt_index]) + tilts[tilt_index] * (
                seed_count - sums[expert]
            )
            result[expert] = summed[first:] @ tail_weights * np.exp(log_scale)
    return np.clip(result, 0, 1)


def _run_single_seed_test(positions: Floats) -> Floats:
    """With one seed, every test statistic is monotone in |position - 0.5|."""
    return 1 - np.abs(2 * positions[:, 0] - 1)


def _compute_limiting_cdf(z: Floats) -> Floats:
    head = np.polyval([0.00168691, -0.011672, 0.0347962, -0.0649821, 0.247105, 2.00012], z)
    exponent = np.polyval([-0.0003146, 0.008056, -0.082433, 0.43424, -2.30695, 1.0776], z)
    return np.where(z < 2, np.exp(-1.2337141 / z) / np.sqrt(z) * head, np.exp(-np.exp(exponent)))


def _compute_finite_sample_correction(limiting_cdf: Floats, seed_count: int) -> Floats:
    threshold = 0.01265 + 0.1757 / seed_count
    t = limiting_cdf / threshold
    low = (
        np.sqrt(t)
        * (1 - t)
        * (49 * t - 102)
        * np.polyval([0.0037, 0.00078, 0.00006], 1 / seed_count)
    )
    t = (limiting_cdf - threshold) / (0.8 - threshold)
    middle = np.polyval([1.91864, -8.259, 14.458, -14.6538, 6.54034, -0.00022633], t)
    middle *= 0.04213 + 0.01365 / seed_count
    high = np.polyval([255.7844, -1116.360, 1950.646, -1705.091, 745.2337, -130.2137], limiting_cdf)
    return (
        np.where(limiting_cdf < threshold, low, np.where(limiting_cdf < 0.8, middle, high))
        / seed_count
    )
