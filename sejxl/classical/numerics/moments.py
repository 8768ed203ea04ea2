"""The mean and standard deviation of piecewise-uniform and piecewise log-uniform distributions."""

import numpy as np
from scipy.special import exprel

from sejxl.core.arrays import Bools, Floats


def compute_moments(knots: Floats, cumulative: Floats, log: Bools) -> tuple[Floats, Floats]:
    """Return the means and standard deviations (I,), in the items' units.

    `knots` (I, K) are on the scale of analysis, with the distribution function `cumulative`.
    """
    masses = np.diff(cumulative)
    # Knots outside the support must not set the unit, which guards against overflow.
    highest = np.where(masses > 0, knots[:, 1:], knots[:, :1]).max(axis=1, keepdims=True)
    lowest = np.where(masses > 0, knots[:, :-1], highest).min(axis=1, keepdims=True)
    knots = np.clip(knots, lowest, highest)
    span = np.where(log[:, None] | (highest <= lowest), 1, highest - lowest)
    ends, widths = (knots[:, 1:] - highest) / span, np.diff(knots) / span
    bin_means, bin_variances = ends - widths / 2, widths**2 / 12
    bin_means[log] = np.exp(ends[log]) * exprel(-widths[log])
    second_moments = np.exp(2 * ends[log]) * exprel(-2 * widths[log])
    bin_variances[log] = np.maximum(second_moments - bin_means[log] ** 2, 0)
    means = (masses * bin_means).sum(axis=1)
    variances = (masses * (bin_variances + (bin_means - means[:, None]) ** 2)).sum(axis=1)
    unit, offset = span[:, 0], np.where(log, 0, highest[:, 0])
    unit[log] = np.exp(np.minimum(highest[log, 0], np.log(np.finfo(float).max)))
    return offset + unit * means, unit * np.sqrt(variances)
