"""The four elicitation methods, each a monotone function of an arc's partial correlation."""

import math
from functools import cache
from importlib import import_module
from operator import mul
from types import ModuleType
from typing import NamedTuple, Protocol

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.core.errors import SejError
from sejxl.dependence import limits
from sejxl.dependence.numerics.elementwise import Values, compute_arcsine, compute_sine, is_all_true
from sejxl.dependence.numerics.exceedance import (
    MAX_QUADRATURE_PARENTS,
    MIN_CONDITION_PROBABILITY,
    PendingArc,
    build_exceedance_scale,
)
from sejxl.dependence.numerics.matrix import SINGULARITY_TOLERANCE

METHODS = ("conditional", "rank", "cpe", "rrc")


@cache
def _load_lapack() -> ModuleType:
    """Import on first use: it takes a tenth of a command's start-up."""
    return import_module("scipy.linalg.lapack")


class UnanswerableError(SejError):
    """A question is undefined, given the earlier answers."""


class Scale(Protocol):
    """Converts between an arc's partial correlation and the answer to one question about it."""

    def to_answer(self, partial: Values) -> Values: ...

    def to_partial(self, answer: Values) -> Values:
        """Return NaN, or a value outside (-1, 1), if `answer` is infeasible."""


def compute_bounds(scale: Scale) -> tuple[Values, Values]:
    """Return the open interval of feasible answers."""
    first, second = scale.to_answer(-1.0), scale.to_answer(1.0)
    # Rounding removes the conversions' floating-point error, so that a bound of 1 is exactly 1.
    if isinstance(first, float):
        return round(min(first, second), 14) + 0.0, round(max(first, second), 14) + 0.0
    lower, upper = np.sort([first, second], axis=0).round(14) + 0.0
    return lower, upper


class RankScale(NamedTuple):
    """The rank correlation of Pearson's `centre + half_width * partial`, over `divisor`."""

    centre: Values
    half_width: Values
    divisor: Values = 1.0

    def to_answer(self, partial: Values) -> Values:
        pearson = self.centre + self.half_width * partial
        return 6 / math.pi * compute_arcsine(pearson / 2) / self.divisor

    def to_partial(self, answer: Values) -> Values:
        sine = compute_sine(math.pi / 6 * (answer * self.divisor), math.pi / 6)
        return (2 * sine - self.centre) / self.half_width


CONDITIONAL = RankScale(0.0, 1.0)


class Family:
    """A child and its ordered parents, whose arcs are added one at a time.

    The child is a sum of loadings times the parents' independent components (the columns of their
    Cholesky factor), plus a residual.
    """

    def __init__(self, parents: Floats) -> None:
        """`parents`: their (k, k) or (k, k, B) Pearson correlations. LinAlgError if singular."""
        self._parents = parents
        self._rows: list[list[Values]]
        if parents.ndim == 2:
            # On matrices this small, numpy's wrappers take several times as long as LAPACK.
            self._factor, lapack_status = _load_lapack().dpotrf(parents, 1)
            if lapack_status:
                raise np.linalg.LinAlgError
            self._rows = self._factor.tolist()
        else:
            self._factor = np.linalg.cholesky(parents.T)
            self._rows = list(map(list, self._factor.transpose(1, 2, 0)))
        self._loadings: list[Values] = []
        self._residual_sd: Values = 1.0
        self._next_scale = CONDITIONAL
        self.pearson: list[Values] = []

    def get_scale(self, method: str) -> Scale:
        """Return the scale of the next arc's answer."""
        if method == "conditional":
            return CONDITIONAL
        if method == "cpe":
            return self._build_exceedance_scale()
        if method == "rank" or not self.pearson:
            return self._next_scale
        first_rank = CONDITIONAL.to_answer(self.pearson[0])
        if not is_all_true(abs(first_rank) >= SINGULARITY_TOLERANCE):
            raise UnanswerableError(
                "a ratio needs a first parent whose rank correlation is not 0. "
                "List another parent first, or use method rank"
            )
        return self._next_scale._replace(divisor=first_rank)

    def compute_partial(self, pearson: Values) -> Values:
        """Return the next arc's partial correlation for an unconditional correlation `pearson`."""
        return (pearson - self._next_scale.centre) / self._next_scale.half_width

    def is_admissible(self, partial: Values) -> bool:
        """Test whether the next arc leaves the child a positive residual variance."""
        return is_all_true(self._residual_sd**2 * (1 - partial * partial) > SINGULARITY_TOLERANCE)

    def add_arc(self, partial: Values) -> None:
        """Set the next arc's partial correlation."""
        self.pearson.append(self._next_scale.centre + self._next_scale.half_width * partial)
        self._loadings.append(partial * self._residual_sd)
        self._residual_sd = self._residual_sd * (1 - partial * partial) ** 0.5
        arc_count = len(self._loadings)
        if arc_count < len(self._rows):
            row = self._rows[arc_count]
            self._next_scale = RankScale(
                sum(map(mul, row, self._loadings)), row[arc_count] * self._residual_sd
            )

    def compute_child_row(self, parent_rows: Floats) -> Floats:
        """Regress the child on its parents, and so return its correlations with other variables."""
        if self._parents.ndim == 2:
            coefficients, _ = _load_lapack().dtrtrs(self._factor, self._loadings, lower=1, trans=1)
            return coefficients.dot(parent_rows)
        loadings = np.array(self._loadings).T[..., None]
        coefficients = np.linalg.solve(self._factor.swapaxes(1, 2), loadings)[..., 0]
        return np.einsum("bk,kvb->vb", coefficients, parent_rows)

    def _build_exceedance_scale(self) -> Scale:
        parent_count = len(self.pearson) + 1
        if parent_count > limits.EXCEEDANCE_PARENTS:
            raise UnanswerableError(
                "method cpe supports at most "
                f"{limits.EXCEEDANCE_PARENTS} parents per child. Use method rank instead"
            )
        if parent_count > MAX_QUADRATURE_PARENTS and self._parents.ndim > 2:
            raise UnanswerableError("the Sobol method does not take a batch")
        parents = self._parents[:parent_count, :parent_count]
        scale = build_exceedance_scale(
            PendingArc(
                parents, self.pearson[:], self._next_scale.centre, self._next_scale.half_width
            )
        )
        if not is_all_true(scale.condition_probability >= MIN_CONDITION_PROBABILITY):
            raise UnanswerableError(
                "method cpe is undefined: the probability that all parents exceed their medians "
                f"is below {MIN_CONDITION_PROBABILITY:g}. Use method rank instead"
            )
        return scale
