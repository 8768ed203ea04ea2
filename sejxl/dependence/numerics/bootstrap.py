"""Parametric bootstrap test of the experts' matrices against the reference."""

import math
from dataclasses import dataclass

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.core.limits import check_limit
from sejxl.core.progress import report_progress
from sejxl.dependence import limits
from sejxl.dependence.numerics.matrix import compute_row_correlations, to_pearson
from sejxl.dependence.numerics.pooling import compute_divergence

SIGNIFICANCE_LEVEL = 0.05
MAX_SAMPLE_SIZE = 1_000_000
_BATCH_SIZE = 200_000


@dataclass(frozen=True, eq=False)
class BootstrapResult:
    p_values: Floats  # (E,)
    critical: float  # the largest divergence that passes
    largest_sizes: Floats  # (E,), NaN for an expert who passes at no size


class Bootstrap:
    """The divergence of a reference from the Spearman matrices of samples drawn from it."""

    def __init__(self, reference: Floats, resamples: int, random_seed: int) -> None:
        self._reference = reference
        self._resamples = resamples
        self._random_seed = random_seed
        self._simulated: dict[int, Floats] = {}
        # Samples no larger than the number of variables have singular matrices.
        self.min_sample_size = len(reference) + 1
        self._max_simulated_size = max(250, 8 * len(reference))
        check_limit(
            limits.BOOTSTRAP_NUMBERS,
            resamples * self._max_simulated_size * len(reference),
            "random numbers for one sample size of the bootstrap test",
            "Lower the setting resamples.",
        )

    def run_test(self, divergences: Floats, size: int) -> BootstrapResult:
        """Test each divergence at sample size `size`, and find its largest passing size."""
        sample = self.compute_divergences(size)
        exceedance_counts = len(sample) - np.searchsorted(sample, divergences)
        return BootstrapResult(
            (exceedance_counts + 1) / (len(sample) + 1),
            self._compute_critical_value(size),
            np.array(
                [self._find_largest_size(divergence, size) for divergence in divergences.tolist()]
            ),
        )

    def compute_divergences(self, size: int) -> Floats:
        """Return (resamples,) sorted divergences; large sizes are extrapolated as 1/size."""
        simulated_size = min(size, self._max_simulated_size)
        if simulated_size not in self._simulated:
            self._simulated[simulated_size] = np.sort(self._simulate_divergences(simulated_size))
        return self._simulated[simulated_size] * (
            (simulated_size - self._offset) / (size - self._offset)
        )

    @property
    def _offset(self) -> float:
        """An empirical correction to the size, with which 1/size holds for small samples."""
        return 0.8 * len(self._reference)

    def _compute_critical_value(self, size: int) -> float:
        """Return the largest divergence whose p-value is at least SIGNIFICANCE_LEVEL."""
        return float(
            self.compute_divergences(size)[
                1 - math.ceil(SIGNIFICANCE_LEVEL * (self._resamples + 1))
            ]
        )

    def _find_largest_size(self, divergence: float, size: int) -> float:
        """Double or halve `size` until the test's outcome changes, then interpolate."""
        passing_size = failing_size = size
        while divergence <= self._compute_critical_value(failing_size):
            if failing_size == MAX_SAMPLE_SIZE:
                return MAX_SAMPLE_SIZE
            passing_size, failing_size = failing_size, min(2 * failing_size, MAX_SAMPLE_SIZE)
        while divergence > self._compute_critical_value(passing_size):
            if passing_size == self.min_sample_size:
                return math.nan
            passing_size, failing_size = max(passing_size // 2, self.min_sample_size), passing_size
        passing_inverse, failing_inverse = (
            1 / self._compute_critical_value(passing_size),
            1 / self._compute_critical_value(failing_size),
        )
        return passing_size + math.floor(
            (failing_size - passing_size)
            * (1 / divergence - passing_inverse)
            / (failing_inverse - passing_inverse)
        )

    def _simulate_divergences(self, size: int) -> Floats:
        variable_count = len(self._reference)
        rng = np.random.default_rng([self._random_seed, size])
        factor = np.linalg.cholesky(to_pearson(self._reference))
        batch_size = max(1, _BATCH_SIZE // (variable_count * size))
        results = []
        for start in range(0, self._resamples, batch_size):
            report_progress("Bootstrap", start, self._resamples)
            shape = (min(batch_size, self._resamples - start), variable_count, size)
            centred = _compute_centred_ranks(factor @ rng.standard_normal(shape))
            results.append(compute_divergence(self._reference, compute_row_correlations(centred)))
        report_progress("Bootstrap", self._resamples, self._resamples)
        return np.concatenate(results)


def _compute_centred_ranks(values: Floats) -> Floats:
    """Return centred ranks along the last axis (under 2**15 long), overwriting `values`.

    Each value stores its index in its lowest bits: two sorts are twice as fast as argsort.
    """
    positions, mask = np.arange(values.shape[-1], dtype=np.int32), 2**15 - 1
    bits = values.view(np.int64)
    bits &= ~mask
    bits |= positions
    values.sort()
    order = (bits.astype(np.int32) & mask) << 15 | positions
    order.sort()
    return np.subtract(order & mask, (len(positions) - 1) / 2, out=values)
