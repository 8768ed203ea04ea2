"""Conditional probabilities of exceedance, as a function of one arc's partial correlation.

This is P(child > median | parents 1..k > medians). With the earlier arcs fixed, the child's
correlation with parent k is `centre + half_width * partial`, and P increases strictly with it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev

from sejxl.core.arrays import Floats
from sejxl.dependence import limits
from sejxl.dependence.numerics.elementwise import Values, compute_arcsine, compute_sine
from sejxl.dependence.numerics.orthant import (
    compute_depth,
    compute_derivative,
    compute_last_increment,
    compute_orthant,
    get_quadrature_rule,
)

MAX_QUADRATURE_PARENTS = 7
# Below this, the conditioning event can be neither assessed nor divided by accurately.
MIN_CONDITION_PROBABILITY = 1e-7

# Segments of x = atanh(partial), evaluated lazily from 0 outwards: (end, significant digits).
# Fewer digits suffice further out, where the derivative decays at least as fast as exp(-x).
_SEGMENTS = ((1.5, 12), (4, 10), (9, 6), (17, 3))
_NODE_COUNT = 20
_DEGREES = np.arange(_NODE_COUNT + 1.0)[:, None]
_GRID = np.linspace(-1, 1, 257)
_MAX_NEWTON_STEPS = 30
# The curve can be flat near a bound, where rounding error must not admit the bound itself.
_BOUND_TOLERANCE = 1e-12
_SOBOL_POINT_COUNT = 2**16


@dataclass(frozen=True, eq=False)
class PendingArc:
    """The Pearson correlations of a child and its first k parents, before arc k is set."""

    parents: Floats  # (k, k), or (k, k, B) for a batch
    earlier: list[Values]  # the child's correlations with the first k - 1 parents
    centre: Values
    half_width: Values


class ClosedFormScale:
    """One or two parents: the probability is linear in the arcsine of the correlation."""

    def __init__(self, arc: PendingArc) -> None:
        self._arc, self._earlier_angle, self._angle_scale = arc, 0.0, math.pi
        self.condition_probability: Values = 0.5
        if arc.earlier:
            self._earlier_angle = compute_arcsine(arc.earlier[0])
            self._angle_scale = math.pi + 2 * compute_arcsine(arc.parents[0, 1])
            self.condition_probability = self._angle_scale / (4 * math.pi)

    def to_answer(self, partial: Values) -> Values:
        angle = compute_arcsine(self._arc.centre + self._arc.half_width * partial)
        return 0.5 + (self._earlier_angle + angle) / self._angle_scale

    def to_partial(self, answer: Values) -> Values:
        angle = (answer - 0.5) * self._angle_scale - self._earlier_angle
        return (compute_sine(angle, math.pi / 2) - self._arc.centre) / self._arc.half_width


class QuadratureScale:
    """Up to seven parents: Plackett's reduction at partial 0, plus the derivative's integral."""

    def __init__(self, arc: PendingArc) -> None:
        self._arc, size = arc, len(arc.parents)
        parents = arc.parents.reshape(size, size, -1)
        self._joint = joint = np.ones((size + 1, size + 1, parents.shape[2]))
        joint[:size, :size] = parents
        joint[size, :size] = joint[:size, size] = np.reshape([*arc.earlier, arc.centre], (size, -1))
        self._depth = compute_depth(joint.T)
        rule = get_quadrature_rule(self._depth)
        self.condition_probability = compute_orthant(parents, rule)
        self._increment = compute_last_increment(joint, rule)

    def to_answer(self, partial: float) -> Values:
        x = math.atanh(abs(partial)) if abs(partial) < 1 else math.inf
        for start, end, series in self._iter_segments(math.copysign(1, partial)):
            if x <= end:
                return self._unwrap_batch(
                    _evaluate_series(series, 2 * (x - start) / (end - start) - 1)
                )
        return self._unwrap_batch(series.sum(axis=0))

    def to_partial(self, answer: Values) -> Values:
        signs = np.copysign(1, answer - self._probability_at_zero)
        x = np.full(len(signs), np.nan)
        for start, end, series in self._iter_segments(signs):
            # The residual, with the sign that makes it increase.
            series[0] -= answer
            series *= signs
            is_reached = np.isnan(x) & (series.sum(axis=0) > _BOUND_TOLERANCE)
            roots = _find_roots(series.compress(is_reached, axis=1))
            x[is_reached] = (start + end) / 2 + (end - start) / 2 * roots
            if not math.isnan(x.sum()):
                break
        return self._unwrap_batch(signs * np.tanh(x))

    @property
    def _probability_at_zero(self) -> Floats:
        return 0.5 + self._increment / self.condition_probability

    def _unwrap_batch(self, values: Floats) -> Values:
        return values if self._arc.parents.ndim > 2 else values.item()

    def _iter_segments(self, signs: Values) -> Iterator[tuple[float, float, Floats]]:
        """Yield each segment's interval in |x|, and the probability's Chebyshev series on it."""
        arc, joint = self._arc, self._joint[:, :, None]
        step = signs * arc.half_width
        probability = self._probability_at_zero
        for (start, _), (end, digits) in pairwise(((0, 0), *_SEGMENTS)):
            partials, integration_matrix = _build_segment_rule(start, end)
            rho = arc.centre + step * partials
            rule = get_quadrature_rule(self._depth + min(end, 5), digits)
            slopes = compute_derivative(joint[:-2, :-2], joint[-2, :-2], joint[-1, :-2], rho, rule)
            series = integration_matrix @ slopes
            series *= step / self.condition_probability
            series[0] += probability
            probability = series.sum(axis=0)
            yield start, end, series


class SobolScale:
    """More parents: Genz's separation of variables on fixed Sobol points."""

    def __init__(self, arc: PendingArc) -> None:
        from scipy.special import ndtr, ndtri

        factor = np.linalg.cholesky(arc.parents)
        scores = _generate_sobol_points()[: len(factor)].copy()
        weights = np.ones(_SOBOL_POINT_COUNT)
        for index, row in enumerate(factor):
            tail_probability = ndtr(row[:index] @ scores[:index] / row[index])
            scores[index] = -ndtri(np.maximum(scores[index] * tail_probability, 1e-300))
            weights *= tail_probability
        self.condition_probability = float(weights.mean())
        self._weights = weights / max(weights.sum(), 1e-300)
        loadings = np.linalg.solve(factor[:-1, :-1], arc.earlier)
        self._mean = loadings @ scores[:-1] * factor[-1, -1] / arc.half_width
        self._last = scores[-1]

    def to_answer(self, partial: float) -> float:
        from scipy.special import ndtr

        residual_sd = max(math.sqrt(1 - partial**2), 1e-9)
        return float(self._weights @ ndtr((self._mean + partial * self._last) / residual_sd))

    def to_partial(self, answer: float) -> float:
        from scipy.optimize import brentq

        if not self.to_answer(-1) < answer < self.to_answer(1):
            return math.nan
        return float(brentq(lambda partial: self.to_answer(partial) - answer, -1, 1, xtol=1e-14))


def build_exceedance_scale(arc: PendingArc) -> ClosedFormScale | QuadratureScale | SobolScale:
    """Choose the algorithm by the number of parents."""
    parent_count = len(arc.parents)
    if parent_count <= 2:
        return ClosedFormScale(arc)
    return QuadratureScale(arc) if parent_count <= MAX_QUADRATURE_PARENTS else SobolScale(arc)


def _evaluate_series(series: Floats, x: Values) -> Floats:
    """Evaluate Chebyshev series (..., terms, B) at x in [-1, 1]."""
    return (series * np.cos(_DEGREES * np.arccos(x))).sum(axis=-2)


def _find_roots(series: Floats) -> Floats:
    """Solve increasing Chebyshev series by Newton's method, within a bracket from a grid."""
    grid_basis, derivative_matrix = _build_root_matrices()
    values, columns = grid_basis @ series, np.arange(series.shape[1])
    indices = (values[1:] > 0).argmax(axis=0)
    below, above = values[indices, columns], values[indices + 1, columns]
    lower, upper = _GRID[indices], _GRID[indices + 1]
    below = np.minimum(below, 0)
    x = lower + (upper - lower) * below / (below - above)
    both = np.array([series, derivative_matrix @ series])
    for _ in range(_MAX_NEWTON_STEPS):
        residual, derivative = _evaluate_series(both, x)
        previous, x = x, x - residual / np.maximum(derivative, 1e-300)
        x = np.minimum(np.maximum(x, lower), upper)
        # Convergence is quadratic, so the remaining error is about this step's square.
        if np.abs(x - previous).max(initial=0) < 1e-8:
            break
    return x


@cache
def _build_segment_rule(start: float, end: float) -> tuple[Floats, Floats]:
    """Return partials at Chebyshev nodes, and the matrix from derivatives there to the series."""
    nodes, half_length = chebyshev.chebpts1(_NODE_COUNT), (end - start) / 2
    x = start + half_length * (nodes + 1)
    interpolation = np.linalg.inv(chebyshev.chebvander(nodes, _NODE_COUNT - 1))
    matrix = chebyshev.chebint(interpolation, lbnd=-1) * half_length / np.cosh(x) ** 2
    return np.tanh(x)[:, None], matrix.astype(float)


@cache
def _build_root_matrices() -> tuple[Floats, Floats]:
    """Return the matrices from a series to its values on _GRID, and to its derivative's series."""
    derivative_matrix = np.pad(chebyshev.chebder(np.eye(_NODE_COUNT + 1)), ((0, 1), (0, 0)))
    return chebyshev.chebvander(_GRID, _NODE_COUNT).astype(float), derivative_matrix.astype(float)


@cache
def _generate_sobol_points() -> Floats:
    from scipy.stats import qmc

    # Unscrambled points, shifted to their cells' midpoints, are identical in every scipy version.
    points = qmc.Sobol(limits.EXCEEDANCE_PARENTS, scramble=False).random(_SOBOL_POINT_COUNT)
    return np.ascontiguousarray(points.T) + 0.5 / _SOBOL_POINT_COUNT
