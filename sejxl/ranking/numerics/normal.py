"""Sufficient statistics of mark = score + bias + normal noise, for estimators and sampler.

Scores and biases are one vector, or a row for each chain of the sampler.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sejxl.core.arrays import Floats, Ints
from sejxl.ranking.numerics.marks import Fit, Marks, build_sparse_matrix

if TYPE_CHECKING:
    from scipy.sparse import sparray


@dataclass(frozen=True)
class Priors:
    """score ~ N(mean, variance); bias ~ N(0, v/shrinkage); v ~ scaled inverse χ²(dof, noise).

    In the sampler each is a column, with a row for each chain.
    """

    mean: Floats | float
    variance: Floats | float
    shrinkage: Floats | float
    dof: Floats | float
    noise: Floats | float


class StandardisedMarks:
    """(mark − `centre`) / `unit`, which makes the tolerances independent of the scale."""

    def __init__(self, marks: Marks, centre: float, unit: float) -> None:
        self.marks, self.centre, self.unit = marks, centre, unit
        values = (marks.value - centre) / unit
        self.counts = marks.per_reviewer.astype(float)
        self._totals = np.bincount(marks.reviewer, values)
        self._squares = np.bincount(marks.reviewer, values**2)
        self._incidence = marks.to_matrix(np.ones(len(values)))
        self._values = marks.to_matrix(values)
        self._incidence_t, self._values_t = self._incidence.T, self._values.T
        self._proposal_membership, self._reviewer_membership = map(
            _build_membership_matrix, marks.groups
        )
        self._group_sizes = np.bincount(marks.groups[0])

    @cached_property
    def workloads(self) -> tuple[Floats, Ints]:
        """The distinct numbers of marks, and how many reviewers gave each."""
        return np.unique(self.counts, return_counts=True)

    def compute_score_posterior(
        self, bias: Floats, weight: Floats, priors: Priors
    ) -> tuple[Floats, Floats]:
        """The mean and variance of each score, given the reviewers' biases and precisions."""
        variance = 1 / (1 / priors.variance + _apply_matrix(self._incidence, weight))
        evidence = _apply_matrix(self._values, weight)
        evidence -= _apply_matrix(self._incidence, weight * bias)
        return variance * (priors.mean / priors.variance + evidence), variance

    def sum_residuals(self, score: Floats, variance: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """For each reviewer, the sum of mark − score and the expected sum of its squares."""
        squares = (
            self._squares
            - 2 * _apply_matrix(self._values_t, score)
            + _apply_matrix(self._incidence_t, score**2 + variance)
        )
        return self._totals - _apply_matrix(self._incidence_t, score), squares

    def compute_group_means(
        self, score: Floats, bias: Floats, weight: Floats, priors: Priors
    ) -> "GroupMeans":
        weights = _apply_matrix(self._reviewer_membership, weight)
        return GroupMeans(
            score=_apply_matrix(self._proposal_membership, score) / self._group_sizes,
            score_precision=self._group_sizes / priors.variance,
            bias=_apply_matrix(self._reviewer_membership, weight * bias) / weights,
            bias_precision=priors.shrinkage * weights,
        )


@dataclass(frozen=True, eq=False)
class GroupMeans:
    """The mean score and mean bias of each connected group, with their prior precisions.

    Adding a constant to a group's scores and taking it from its biases changes no mark's fit.
    Alternating updates converge slowly along that direction, so it gets an exact step.
    """

    score: Floats
    score_precision: Floats
    bias: Floats
    bias_precision: Floats

    def estimate_prior_mean(self) -> tuple[Floats, Floats]:
        """The mean and variance of the scores' prior mean, whatever the groups' shifts."""
        weight = 1 / (1 / self.score_precision + 1 / self.bias_precision)
        variance = 1 / weight.sum(axis=-1, keepdims=True)
        return variance * (weight * (self.score + self.bias)).sum(axis=-1, keepdims=True), variance

    def estimate_shift(self, prior_mean: Floats | float) -> tuple[Floats, Floats]:
        """The mean and variance of the constant to move from each group's biases to its scores."""
        variance = 1 / (self.score_precision + self.bias_precision)
        score_gradient = self.score_precision * (self.score - prior_mean)
        gradient = self.bias_precision * self.bias - score_gradient
        return variance * gradient, variance


@dataclass(frozen=True, eq=False)
class Solution:
    """An estimator's final state in standard units, which is the sampler's initial state."""

    data: StandardisedMarks
    score: Floats
    bias: Floats
    weight: Floats
    priors: Priors

    @property
    def fit(self) -> Fit:
        data = self.data
        return Fit(
            data.centre + data.unit * self.score,
            data.unit * self.bias,
            data.unit / np.sqrt(self.weight),
        )


def _apply_matrix(matrix: "sparray | Floats", rows: Floats) -> Floats:
    return np.ascontiguousarray((matrix @ rows.T).T)


def _build_membership_matrix(group: Ints) -> "sparray | Floats":
    if not group.any():
        return np.ones((1, len(group)))  # Dense products have less overhead.
    offsets = np.concatenate([[0], np.cumsum(np.bincount(group))])
    return build_sparse_matrix(
        np.ones(len(group)), np.argsort(group, kind="stable"), offsets, len(group)
    )
