"""Fixed-point iteration with Anderson acceleration."""

from collections.abc import Callable

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.core.errors import SejError

HISTORY_LENGTH = 8
# Extrapolating from further away can end at another fixed point than the plain iteration's.
ACCELERATION_RADIUS = 0.02
MAX_STEP_SIZE = 0.5
MAX_ITERATIONS = 50_000


def find_fixed_point(
    update: Callable[[Floats], Floats], start: Floats, tolerance: float, model: str
) -> Floats:
    """Iterate `update` until no entry changes by more than `tolerance`; entries are of order 1."""
    residuals, increments = np.empty((2, HISTORY_LENGTH, len(start)))
    state, previous, history_count = start, None, 0
    for _ in range(MAX_ITERATIONS):
        next_state = update(state)
        residual = next_state - state
        residual_norm = np.abs(residual).max()
        if residual_norm <= tolerance:
            return next_state
        state = next_state
        if previous is None or residual_norm > ACCELERATION_RADIUS:
            history_count = 0
        else:
            increments[history_count % HISTORY_LENGTH] = next_state - previous[0]
            residuals[history_count % HISTORY_LENGTH] = residual - previous[1]
            history_count += 1
            correction = _compute_anderson_step(
                residuals[:history_count], increments[:history_count], residual
            )
            # A step against the residual's direction converges to an unstable saddle point.
            if (correction + residual) @ residual > 0:
                state = next_state + correction / max(1, np.abs(correction).max() / MAX_STEP_SIZE)
            else:
                history_count = 0
        previous = next_state, residual
    raise SejError(
        f"model '{model}' did not converge in {MAX_ITERATIONS:,} iterations; try model 'mean'"
    )


def _compute_anderson_step(residuals: Floats, increments: Floats, residual: Floats) -> Floats:
    """Return the combination of recent increments that minimises the linearised residual."""
    gram = residuals @ residuals.T
    gram[np.diag_indices(len(residuals))] += 1e-10 * gram.diagonal() + 1e-300
    return -np.linalg.solve(gram, residuals @ residual) @ increments
