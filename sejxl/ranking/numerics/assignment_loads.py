"""Feasibility of an assignment request, and even reviewer loads, by maximum flow."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_count, format_list

_SAMPLE_FACTOR = 6


@dataclass(frozen=True, eq=False)
class AssignmentRequest:
    """The constraints of an assignment. Matrices are proposals by reviewers, in id order.

    Attributes
    ----------
    affinity, allowed, fixed
        The value of each pair, whether it may be chosen, and whether it must be.
    review_counts
        The number of reviewers that each proposal needs, fixed pairs included.
    min_loads, max_loads
        Bounds on each reviewer's proposals. Where `max_loads` is inf, loads are spread evenly.
    budget_groups
        Proposals with the same code compete for one budget.
    """

    proposals: NDArray[np.object_]
    reviewers: NDArray[np.object_]
    affinity: Floats
    allowed: Bools
    fixed: Bools
    review_counts: Ints
    min_loads: Floats
    max_loads: Floats
    budget_groups: Ints

    @cached_property
    def selectable(self) -> Bools:
        return self.allowed & ~self.fixed

    @cached_property
    def demands(self) -> Ints:
        """The number of reviewers still to be chosen for each proposal."""
        return np.maximum(self.review_counts - self.fixed.sum(axis=1), 0)

    @cached_property
    def fixed_loads(self) -> Ints:
        return np.asarray(self.fixed.sum(axis=0))

    def subtract_fixed(self, loads: Floats) -> Ints:
        """Convert bounds on total loads to bounds on the number of pairs still to be chosen."""
        return np.clip(loads - self.fixed_loads, 0, len(self.proposals) + 1).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Flow:
    """A maximum flow's pairs, and the rows and columns on the source side of its minimum cut."""

    pairs: Bools
    cut_rows: Bools
    cut_columns: Bools


def compute_flow(allowed: Bools, row_limits: Ints, column_limits: Ints) -> Flow:
    """Choose as many allowed pairs as the limits on each row and each column permit."""
    # A sparse sample of the pairs usually saturates all rows or all columns, at far less cost.
    density = (
        _SAMPLE_FACTOR * max(row_limits.sum(), *allowed.shape) / (np.count_nonzero(allowed) or 1)
    )
    if density < 0.25:
        draws = np.random.default_rng(0).integers(0, 2**16, allowed.shape, np.uint16)
        flow = _solve_flow(allowed & (draws < int(density * 2**16)), row_limits, column_limits)
        if flow.cut_columns.all() or not flow.cut_rows.any():
            return flow
    return _solve_flow(allowed, row_limits, column_limits)


def _solve_flow(allowed: Bools, row_limits: Ints, column_limits: Ints) -> Flow:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    row_count, column_count = allowed.shape
    source = row_count + column_count
    sink = source + 1
    column_nodes = np.arange(row_count, source, dtype=np.int32)
    heads = np.broadcast_to(column_nodes, allowed.shape)[allowed]
    degrees = np.r_[0, allowed.sum(axis=1), np.ones(column_count, np.int32), row_count, 0]
    capacities = np.r_[np.ones(len(heads), np.int32), column_limits, row_limits]
    network = csr_array(
        (
            capacities.astype(np.int32),
            np.concatenate(
                [heads, np.full(column_count, sink), np.arange(row_count)], dtype=np.int32
            ),
            np.cumsum(degrees, dtype=np.int32),
        ),
        (sink + 1, sink + 1),
    )
    result = maximum_flow(network, source, sink)
    reached = np.zeros(sink + 1, bool)
    if result.flow_value < row_limits.sum():
        reached[breadth_first_order(network - result.flow, source, return_predecessors=False)] = 1
    result.flow.eliminate_zeros()
    pairs = result.flow[:row_count, row_count:source].astype(bool).toarray()
    return Flow(pairs, reached[:row_count], reached[row_count:source])


def find_feasible_pairs(request: AssignmentRequest) -> Bools:
    """Return pairs that include a feasible assignment, or raise an InputError with the cause.

    One flow meets the proposals' demands and another the reviewers' minimum loads. By the
    Mendelsohn-Dulmage theorem, a subset of their union meets both.
    """
    demands, selectable = request.demands, request.selectable
    upper, lower = map(request.subtract_fixed, (request.max_loads, request.min_loads))
    flow = compute_flow(selectable, demands, upper)
    if flow.cut_rows.any():
        raise InputError.from_location("", _describe_shortage(request, flow))
    if (flow.pairs.sum(axis=0) >= lower).all():
        return flow.pairs
    reverse = compute_flow(selectable.T, lower, demands)
    if reverse.cut_rows.any():
        required_count = int(lower[reverse.cut_rows].sum())
        raise InputError.from_location(
            "",
            f"the assignment is infeasible: min_reviews of "
            f"{format_list(request.reviewers[reverse.cut_rows])} requires "
            f"{format_count(required_count, 'further review')}, but reviews_per_proposal, panels "
            f"and conflicts leave {reverse.pairs[reverse.cut_rows].sum():,}. Lower min_reviews, "
            "or raise reviews_per_proposal.",
        )
    return flow.pairs | reverse.pairs.T


def _describe_shortage(request: AssignmentRequest, flow: Flow) -> str:
    available_counts = (request.selectable & (request.max_loads > request.fixed_loads)).sum(axis=1)
    if (isolated := available_counts < request.demands).any():
        totals = (available_counts + request.fixed.sum(axis=1))[isolated]
        counts = zip(request.proposals[isolated], totals, strict=True)
        return (
            "the assignment is infeasible: panels, conflicts and max_reviews leave fewer reviewers "
            f"than reviews_per_proposal ({request.review_counts[isolated].max()}) for "
            f"{format_list(f'{name} ({count} available)' for name, count in counts)}. "
            "Add reviewers, or lower reviews_per_proposal."
        )
    required_count = int(request.demands[flow.cut_rows].sum())
    missing_count = required_count - int(flow.pairs[flow.cut_rows].sum())
    proposals = format_list(request.proposals[flow.cut_rows])
    return (
        f"the assignment is infeasible: {proposals} need "
        f"{format_count(required_count, 'further review')}, {missing_count:,} more than "
        f"max_reviews allows for {format_list(request.reviewers[flow.cut_columns])}, and no other "
        "reviewer is available for them. Raise max_reviews, add reviewers, or lower "
        "reviews_per_proposal."
    )


def balance_loads(request: AssignmentRequest) -> AssignmentRequest:
    """Bound each reviewer without a maximum to within 1 of their load in the most even solution.

    A reviewer's load in that solution exceeds a level exactly if, with all loads capped at that
    level, the reviewer is on the source side of the minimum cut. Levels are found by bisection.
    """
    is_unbounded = np.isinf(request.max_loads)
    if not is_unbounded.any():
        return request

    def cap_loads(level: int) -> Ints:
        return request.subtract_fixed(np.clip(level, request.min_loads, request.max_loads))

    top_level = len(request.proposals)
    overloaded = {-1: is_unbounded, top_level: np.zeros_like(is_unbounded)}
    # If conflicts and panels do not bind, the first two levels tested settle every reviewer.
    total = request.demands.sum()
    mean_level = next((x for x in range(top_level) if cap_loads(x).sum() >= total), top_level)
    levels = [mean_level - 1, mean_level]
    while levels:
        for level in set(levels) - overloaded.keys():
            flow = compute_flow(request.selectable, request.demands, cap_loads(level))
            overloaded[level] = flow.cut_columns & is_unbounded
        levels = [
            (low + high) // 2
            for low, high in pairwise(sorted(overloaded))
            if high - low > 1 and (overloaded[low] != overloaded[high]).any()
        ]
    ceilings = np.max([(level + 1) * mask for level, mask in overloaded.items()], axis=0)
    floors = np.maximum(ceilings - 1, request.min_loads)
    ceilings = np.max([ceilings, request.min_loads, request.fixed_loads], axis=0)
    return replace(
        request,
        min_loads=np.where(is_unbounded, floors, request.min_loads),
        max_loads=np.where(is_unbounded, ceilings, request.max_loads),
    )
