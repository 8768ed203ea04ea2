"""The sparse matrix of marks, and the estimates that a model fits to it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sejxl.core.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Marks:
    """Marks in order of proposal and then reviewer, so that no sum depends on the order of rows.

    `proposal` and `reviewer` are contiguous indices from 0; `proposals` and `reviewers` map them
    to indices in the `Review`.
    """

    proposal: Ints
    reviewer: Ints
    value: Floats
    proposals: Ints
    reviewers: Ints

    @classmethod
    def from_indices(cls, proposal: Ints, reviewer: Ints, value: Floats) -> "Marks":
        """Build from at least one mark, with its proposal's and reviewer's index in the call."""
        order = np.argsort(encode_pairs(proposal, reviewer))
        proposal, proposals = _compute_dense_indices(proposal[order])
        reviewer, reviewers = _compute_dense_indices(reviewer[order])
        return cls(proposal, reviewer, value[order], proposals, reviewers)

    @cached_property
    def digest(self) -> bytes:
        """A hash of all that a model sees."""
        arrays = self.proposal, self.reviewer, self.value
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()

    @cached_property
    def per_proposal(self) -> Ints:
        return np.bincount(self.proposal)

    @cached_property
    def per_reviewer(self) -> Ints:
        return np.bincount(self.reviewer)

    @cached_property
    def means(self) -> Floats:
        """The plain mean of each proposal."""
        return np.bincount(self.proposal, self.value) / self.per_proposal

    @cached_property
    def spread(self) -> float:
        """The standard deviation of all marks; exactly 0 if they differ only by rounding."""
        if np.ptp(self.value) <= 1e-13 * np.abs(self.value).max():
            return 0.0
        return float(self.value.std())

    @cached_property
    def groups(self) -> tuple[Ints, Ints]:
        """The connected group of each proposal and of each reviewer, numbered from 0."""
        from scipy.sparse.csgraph import connected_components

        proposal_count, node_count = len(self.proposals), len(self.proposals) + len(self.reviewers)
        offsets = np.pad(self._offsets, (0, len(self.reviewers)), mode="edge")
        adjacency = build_sparse_matrix(
            np.ones(len(self.value)), self.reviewer + proposal_count, offsets, node_count
        )
        group = connected_components(adjacency, directed=False)[1].astype(np.intp)
        return group[:proposal_count], group[proposal_count:]

    def to_matrix(self, values: Floats) -> "csr_array":
        """Return a sparse matrix of proposals by reviewers, with `values` in place of the marks."""
        return build_sparse_matrix(values, self.reviewer, self._offsets, len(self.reviewers))

    @cached_property
    def _offsets(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.per_proposal)])


@dataclass(frozen=True, eq=False)
class Fit:
    """Each proposal's score and each reviewer's bias and noise, in the units of the marks."""

    score: Floats
    bias: Floats
    sd: Floats


def build_sparse_matrix(values: Floats, columns: Ints, offsets: Ints, width: int) -> "csr_array":
    """Build a CSR matrix whose rows start at `offsets`."""
    from scipy.sparse import csr_array

    return csr_array((values, columns, offsets), (len(offsets) - 1, width))


def encode_pairs(major: Ints, minor: Ints, minor_count: int = 0) -> Ints:
    """Return one sortable 64-bit key for each pair of indices."""
    return major.astype(np.int64) * (minor_count or minor.max(initial=0) + 1) + minor


def sum_by_group(group: Ints, values: Floats | Ints | Bools, min_length: int = 0) -> Floats:
    """Sum `values` by `group`; the result has at least `min_length` entries."""
    return np.asarray(np.bincount(group, values, min_length), float)


def _compute_dense_indices(indices: Ints) -> tuple[Ints, Ints]:
    is_used = np.bincount(indices) > 0
    return (np.cumsum(is_used) - 1)[indices], np.flatnonzero(is_used)
