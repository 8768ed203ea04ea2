"""Rank correlation matrices under the normal copula."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sejxl.core.arrays import Floats, Ints
from sejxl.core.formatting import format_list

# A conditional variance below this counts as zero.
SINGULARITY_TOLERANCE = 1e-12


def to_pearson(rank: Floats) -> Floats:
    """Convert rank correlations to those of the underlying normal variables."""
    return np.where(np.abs(rank) == 1, rank, 2 * np.sin(np.pi / 6 * rank))


def to_rank(pearson: Floats) -> Floats:
    return np.where(np.abs(pearson) == 1, pearson, 6 / np.pi * np.arcsin(pearson / 2))


@dataclass(frozen=True, eq=False)
class Correlations:
    """The rank correlations of V named variables, valid for the normal copula."""

    variables: tuple[str, ...]
    rank: Floats  # (V, V)

    def select_variables(self, variables: Sequence[str]) -> Floats:
        """Return the submatrix of `variables`, in their order, matched case-insensitively."""
        index_by_name = {name.casefold(): index for index, name in enumerate(self.variables)}
        indices = [index_by_name[name.casefold()] for name in variables]
        return self.rank.take(indices, 0).take(indices, 1)


def is_definite(matrix: Floats) -> bool:
    try:
        return bool(
            np.linalg.cholesky(matrix).diagonal().min(initial=1) ** 2 > SINGULARITY_TOLERANCE
        )
    except np.linalg.LinAlgError:
        return False


def find_conflicting_variables(matrix: Floats) -> Ints:
    """Return a minimal set of indices whose block of `matrix` is not positive definite."""
    # Try to remove first the variables with the smallest loadings on the lowest eigenvector.
    candidates = np.argsort(np.abs(np.linalg.eigh(matrix)[1][:, 0]))
    kept = np.arange(len(matrix))
    for candidate in candidates:
        others = kept[kept != candidate]
        if not is_definite(matrix[np.ix_(others, others)]):
            kept = others
    return kept


def describe_invalidity(variables: Sequence[str], rank: Floats) -> str | None:
    """Return why a symmetric matrix with a unit diagonal belongs to no normal copula, if so."""
    if is_definite(to_pearson(rank)):
        return None
    is_rank_definite = is_definite(rank)
    indices = find_conflicting_variables(to_pearson(rank) if is_rank_definite else rank)
    subject = f"the correlations among {format_list(variables[index] for index in indices)}"
    if is_rank_definite:
        return (
            f"{subject} are not valid for the normal copula: they are positive definite as typed, "
            "but not once converted by 2 sin(πr/6). Weaken one of them."
        )
    if np.linalg.eigvalsh(rank[np.ix_(indices, indices)])[0] > -SINGULARITY_TOLERANCE:
        return f"the matrix is singular: by {subject}, one of these is determined by the rest."
    return f"{subject} contradict each other: the matrix is not positive definite. Weaken one."


def compute_row_correlations(centred: Floats) -> Floats:
    """Return (..., V, V) correlations of (..., V, N) values whose rows have mean zero."""
    products = (centred @ centred.swapaxes(-1, -2)).astype(float)
    squares = np.diagonal(products, axis1=-2, axis2=-1)
    return products / np.sqrt(squares[..., :, None] * squares[..., None, :])


def compute_spearman_matrix(observations: Floats) -> Floats:
    """Return the rank correlations of the columns of (N, V) data; ties get their mean rank."""
    centred = np.empty(observations.shape[::-1])
    for ranks, column in zip(centred, observations.T, strict=True):
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:] = (counts.cumsum() - (counts + len(column)) / 2)[inverse]
    return compute_row_correlations(centred)
