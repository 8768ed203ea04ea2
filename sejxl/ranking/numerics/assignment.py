"""Assign reviewers: balance the loads, maximise the affinity, then connect the proposals."""

from dataclasses import dataclass

from sejxl.core.arrays import Bools
from sejxl.ranking.numerics.assignment_connectivity import connect_proposals, count_extra_components
from sejxl.ranking.numerics.assignment_loads import (
    AssignmentRequest,
    balance_loads,
)
from sejxl.ranking.numerics.assignment_optimum import maximise_affinity

MAX_CONNECTION_LOSS = 0.01


@dataclass(frozen=True, eq=False)
class Assignment:
    """The chosen pairs (proposals by reviewers), and the effect of connecting the proposals.

    The component counts are those in excess of one for each budget group.
    """

    pairs: Bools
    optimal_affinity: float
    total_affinity: float
    initial_extra_components: int
    extra_components: int


def solve_assignment(request: AssignmentRequest) -> Assignment:
    """Maximise the total affinity, then give up at most 1% of it to connect the proposals."""
    request = balance_loads(request)
    optimal_pairs = maximise_affinity(request)
    optimum = float(request.affinity[optimal_pairs].sum())
    pairs = connect_proposals(request, optimal_pairs, MAX_CONNECTION_LOSS * abs(optimum))
    return Assignment(
        pairs,
        optimum,
        float(request.affinity[pairs].sum()),
        count_extra_components(optimal_pairs, request.budget_groups),
        count_extra_components(pairs, request.budget_groups),
    )
