"""The agreement index: the overlap of the experts' outer intervals."""

import numpy as np

from sejxl.classical.numerics.distributions import to_scale
from sejxl.classical.numerics.panel import Panel
from sejxl.core.arrays import Floats


def compute_agreement_index(panel: Panel) -> Floats:
    """(I,): the mean over pairs of experts of their intervals' overlap divided by their hull.

    As in ELICIPY, the mean is over all n² ordered pairs, and an expert paired with themselves
    counts as 0. It is NaN for an item with fewer than 2 answers or with a single level.
    """
    quantiles = to_scale(panel.answers.transpose(1, 0, 2), panel.log)
    lows, highs = np.fmin.reduce(quantiles, axis=2), np.fmax.reduce(quantiles, axis=2)
    agreement = np.full(len(panel.items), np.nan)
    for item, interval_mask in enumerate(highs > lows):
        low, high = lows[item, interval_mask], highs[item, interval_mask]
        if len(low) > 1:
            overlap = np.minimum.outer(high, high) - np.maximum.outer(low, low)
            overlap /= np.maximum.outer(high, high) - np.minimum.outer(low, low)
            np.fill_diagonal(overlap, 0)
            agreement[item] = overlap.mean()
    return agreement
