"""Functions of a float, for one network, or of a (B,) array, for a batch of networks.

numpy takes ten times as long as `math` on a float, so one network is not solved as a batch.
"""

import math
from typing import Any

import numpy as np

Values = Any  # float | Floats; the arithmetic operators apply to both


def compute_arcsine(values: Values) -> Values:
    """Clip `values` to [-1, 1] first, against rounding error."""
    if isinstance(values, float):
        return math.asin(values if -1 <= values <= 1 else math.copysign(1, values))
    return np.arcsin(np.minimum(np.maximum(values, -1), 1))


def compute_sine(angles: Values, limit: float) -> Values:
    """Return NaN for an angle outside (-limit, limit)."""
    if isinstance(angles, float):
        return math.sin(angles) if -limit < angles < limit else math.nan
    return np.where(np.abs(angles) < limit, np.sin(angles), np.nan)


def is_all_true(conditions: Values) -> bool:
    return conditions if isinstance(conditions, bool) else bool(conditions.all())
