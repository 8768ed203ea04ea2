"""Reviewer assignment with every affinity given, beside OR-Tools' minimum-cost flow."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import (
    format_megabytes,
    format_seconds,
    measure_allocation,
    measure_time,
    print_table,
    run_peer,
)
from sejxl.core.arrays import Floats
from sejxl.ranking.numerics.assignment import solve_assignment
from sejxl.ranking.numerics.assignment_loads import AssignmentRequest


def simulate_topics(generator: np.random.Generator, *shape: int) -> Floats:
    """Return the cosine similarities of random mixtures of 25 topics."""
    mixtures = [generator.dirichlet(np.full(25, 0.2), count) for count in shape]
    proposals, reviewers = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in mixtures)
    return np.asarray(proposals @ reviewers.T)


AFFINITY_MODELS: dict[str, Callable[[np.random.Generator, int, int], Floats]] = {
    "uniform": lambda generator, *shape: generator.random(shape),
    "topic similarity": simulate_topics,
    "popular reviewers": lambda generator, *shape: (
        0.3 * generator.random(shape) + 0.7 * generator.random(shape[1])
    ),
    "bids from 0 to 3": lambda generator, *shape: generator.choice(
        np.arange(4.0), shape, p=[0.9, 0.06, 0.03, 0.01]
    ),
}


def create_request(
    affinity: Floats, min_load: float = 0, max_load: float = np.inf, review_count: int = 3
) -> AssignmentRequest:
    proposal_count, reviewer_count = affinity.shape
    return AssignmentRequest(
        proposals=np.array([f"P{index + 1}" for index in range(proposal_count)], object),
        reviewers=np.array([f"R{index + 1}" for index in range(reviewer_count)], object),
        affinity=affinity,
        allowed=np.ones(affinity.shape, bool),
        fixed=np.zeros(affinity.shape, bool),
        review_counts=np.full(proposal_count, review_count),
        min_loads=np.full(reviewer_count, float(min_load)),
        max_loads=np.full(reviewer_count, float(max_load)),
        budget_groups=np.zeros(proposal_count, np.int64),
    )


def compare_with_ortools() -> Iterator[list[str]]:
    for name, simulate in AFFINITY_MODELS.items():
        millionths = np.rint(simulate(np.random.default_rng(0), 1341, 588) * 1e6)
        for min_load, max_load in (0, 8), (6, 7):
            solve = partial(solve_assignment, create_request(millionths / 1e6, min_load, max_load))
            request = {"affinity": millionths.astype(int).tolist(), "loads": [min_load, max_load]}
            peer = run_peer("run_ortools.py", request, ("ortools",))
            if round(solve().optimal_affinity * 1e6) != peer["optimum"]:
                raise RuntimeError(f"{name}: the optimum differs from that of OR-Tools")
            duration = measure_time(solve)
            times = (
                format_seconds(duration),
                format_seconds(peer["seconds"]),
                f"{peer['seconds'] / duration:.2g}",
            )
            yield [
                name,
                f"{min_load} to {max_load}",
                *times,
                format_megabytes(measure_allocation(solve)),
            ]


def main() -> None:
    header = ["Affinities, 1,341 by 588", "Loads", "sejxl", "OR-Tools", "Times faster", "Memory"]
    print_table(header, compare_with_ortools())


if __name__ == "__main__":
    main()
