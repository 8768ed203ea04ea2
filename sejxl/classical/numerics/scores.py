"""The two scores of the Classical Model: calibration and information."""

from dataclasses import dataclass
from math import gamma

import numpy as np
from scipy.special import erfc

from sejxl.core.arrays import Floats, Ints

# Relative tolerance within which scores differ only by rounding error.
SCORE_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Scores:
    """Scores of experts or decision makers, NaN for one who answered no seed."""

    calibration: Floats
    information: Floats

    @property
    def combined(self) -> Floats:
        return self.calibration * self.information


def compute_bin_masses(levels: Floats) -> Floats:
    """The probability of each of the Q + 1 bins delimited by Q quantiles."""
    edges = np.concatenate([[0], levels, [1]])
    # Rounded so that 1 - 0.95 is the same number as 0.05.
    return np.rint((edges[1:] - edges[:-1]) * 1e15) / 1e15


def compute_calibration(
    counts: Floats | Ints, masses: Floats, sample_size: Floats | float
) -> Floats:
    """The chi-squared p-value of 2·N·KL(bin shares, masses); NaN where all counts are 0.

    `counts` is (Q + 1, ...). `sample_size` is N times the calibration power.
    """
    total = counts.sum(axis=0)
    total = np.where(total > 0, total, np.nan)
    expected = np.multiply.outer(masses, total)
    divergence = (counts * np.log(np.maximum(counts, 1) / expected)).sum(axis=0) / total
    return _compute_chi_squared_tail(np.maximum(divergence, 0) * sample_size, len(masses) - 1)


def _compute_chi_squared_tail(half_statistic: Floats, degrees_of_freedom: int) -> Floats:
    """P(χ² > 2·half_statistic), by the finite series for integer degrees of freedom.

    Its terms are positive, so it is exact far into the tail, and it is several times faster than
    the general incomplete gamma function.
    """
    term = np.exp(-half_statistic)
    if degrees_of_freedom % 2:
        root = np.sqrt(half_statistic)
        tail, term, order = erfc(root), term * root / gamma(1.5), 1.5
    else:
        tail, order = np.zeros_like(half_statistic), 1.0
    for step in range(degrees_of_freedom // 2):
        tail += term
        term *= half_statistic / (order + step)
    return np.minimum(tail, 1)


def compute_information(widths: Floats, masses: Floats) -> Floats:
    """Information relative to the uniform distribution, Σ mass·log(mass / width).

    `widths` is (Q + 1, ...): the bins' widths as shares of the intrinsic range.
    """
    rows, half = widths.reshape(len(masses), -1), len(masses) // 2
    entropy, mass_list = masses @ np.log(masses), masses.tolist()
    if len(masses) % 2 == 0 and mass_list == mass_list[::-1]:
        # Bins of equal mass share one logarithm, which is the slowest step of pooling.
        rows, masses = rows[:half] * rows[: half - 1 : -1], masses[:half]
    return np.maximum(entropy - masses @ np.log(rows), 0).reshape(widths.shape[1:])


def compute_mean(total: Floats, count: Floats | Ints) -> Floats:
    """total / count, and NaN where the count is 0."""
    return total / np.where(count > 0, count, np.nan)
