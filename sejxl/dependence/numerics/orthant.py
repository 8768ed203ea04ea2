"""The probability that correlated standard normal variables are all positive.

Plackett (1954): the derivative of that probability in the correlation ρ of two of the variables
is the same probability for the others, given that those two are zero, over 2π√(1 − ρ²).

Matrices come in stacks of shape (n, n, B), so that numpy's inner loops run over the long axis.
"""

import math
from functools import cache

import numpy as np

from sejxl.core.arrays import Floats

QuadratureRule = tuple[Floats, Floats]

# Stacks are processed in chunks that fit the CPU cache.
_CHUNK_SIZE = 60_000


def compute_depth(pearson: Floats) -> float:
    """Return atanh of the largest multiple correlation, a measure of near-singularity.

    The reduction never increases it.
    """
    inflation = max(float(np.linalg.inv(pearson).diagonal(0, -2, -1).max()), 1.0)
    return math.acosh(math.sqrt(inflation))


def get_quadrature_rule(depth: float, digits: float = 13) -> QuadratureRule:
    """Return nodes and weights on (0, 1) for the reduction of matrices up to this depth.

    Every singularity of the integrand is real and beyond ±1/tanh(depth). The substitution
    t = tanh(x)/tanh(depth) moves them all π/2 off the axis, which fixes the rate at which Gauss's
    rule converges, and so the number of nodes that is needed.
    """
    return _build_quadrature_rule(math.floor(4 * depth + 1) / 4, digits)


@cache
def _build_quadrature_rule(depth: float, digits: float) -> QuadratureRule:
    count = math.ceil(digits * math.log(10) / 2 / math.asinh(math.pi / depth))
    nodes, weights = np.polynomial.legendre.leggauss(count)
    x = (nodes + 1) * depth / 2
    return np.tanh(x) / math.tanh(depth), weights * depth / 2 / np.cosh(x) ** 2 / math.tanh(depth)


def compute_orthant(stack: Floats, rule: QuadratureRule) -> Floats:
    """Return (B,) probabilities for (n, n, B) correlation matrices; diagonals are not read."""
    if (size := len(stack)) <= 3:
        return _evaluate_closed_form(stack[_get_pair_indices(size)], size)
    return compute_orthant(stack[:-1, :-1], rule) / 2 + compute_last_increment(stack, rule)


def _evaluate_closed_form(correlations: Floats, size: int) -> Floats:
    """Return the probability for up to three variables, from their pairwise correlations."""
    return (1 + 2 / np.pi * np.add.reduce(np.arcsin(correlations))) / 2**size


@cache
def _get_pair_indices(size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.tril_indices(size, -1)


def compute_last_increment(stack: Floats, rule: QuadratureRule) -> Floats:
    """Return the probability's increase as the last variable's correlations grow from 0."""
    size, _, count = stack.shape
    nodes, weights = rule
    chunk_size = max(1, _CHUNK_SIZE // (len(nodes) * (size - 1) * (size - 2) ** 2))
    if count > chunk_size:
        chunks = (stack[..., start : start + chunk_size] for start in range(0, count, chunk_size))
        return np.concatenate([compute_last_increment(chunk, rule) for chunk in chunks])

    others = _get_complement_indices(size - 1)
    pivots = np.arange(size - 1)
    last = stack[-1, :-1]
    with_pivot = stack[others, pivots]
    t = nodes[:, None, None]
    slopes = compute_derivative(
        stack[others[:, None], others][:, :, None],
        with_pivot[:, None],
        t * last[others][:, None],
        t * last,
        rule,
    )
    return (weights @ (slopes * last).sum(axis=1)).reshape(count)


@cache
def _get_complement_indices(size: int) -> np.ndarray:
    """(size − 1, size): column j lists every index except j."""
    rows = np.arange(size - 1)[:, None]
    return rows + (rows >= np.arange(size))


def compute_derivative(
    others: Floats, with_first: Floats, with_second: Floats, rho: Floats, rule: QuadratureRule
) -> Floats:
    """Return the derivative of the probability in the correlation `rho` of two of the variables.

    `others` (m, m, ...) holds the correlations among the rest, and `with_first` and `with_second`
    (m, ...) theirs with the two. The trailing axes broadcast to the shape of `rho`.
    """
    residual_sd = np.sqrt(np.maximum((1 - rho) * (1 + rho), 1e-300))
    partial = (with_second - rho * with_first) / residual_sd
    scale = 1 / np.sqrt(np.maximum(1 - with_first**2 - partial**2, 1e-30))
    size = len(others)
    rows, columns = _get_pair_indices(size)
    pairs = others[rows, columns] - with_first.take(rows, 0) * with_first.take(columns, 0)
    pairs = pairs - partial.take(rows, 0) * partial.take(columns, 0)
    pairs *= scale.take(rows, 0) * scale.take(columns, 0)
    np.maximum(np.minimum(pairs, 1, out=pairs), -1, out=pairs)
    if size <= 3:
        return _evaluate_closed_form(pairs, size) / (2 * np.pi * residual_sd)
    conditional = np.ones((size, size, *rho.shape))
    conditional[rows, columns] = conditional[columns, rows] = pairs
    return compute_orthant(conditional.reshape(size, size, -1), rule).reshape(rho.shape) / (
        2 * np.pi * residual_sd
    )
