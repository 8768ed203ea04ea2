"""Solve an assignment of 3 reviews per proposal with OR-Tools; only `solve` is timed."""

import json
import sys
import time

import numpy as np
from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

request = json.load(sys.stdin)
affinity = np.array(request["affinity"], np.int64)
min_load, max_load = request["loads"]
proposal_count, reviewer_count = affinity.shape
proposals, reviewers = np.indices(affinity.shape).reshape(2, -1)
sink = proposal_count + reviewer_count
durations = []
for _ in range(3):
    solver = SimpleMinCostFlow()
    solver.add_arcs_with_capacity_and_unit_cost(
        np.r_[proposals, proposal_count:sink],
        np.r_[reviewers + proposal_count, [sink] * reviewer_count],
        np.r_[np.ones_like(proposals), [max_load - min_load] * reviewer_count],
        np.r_[-affinity.ravel(), [0] * reviewer_count],
    )
    supplies = [3] * proposal_count + [-min_load] * reviewer_count
    solver.set_nodes_supplies(np.arange(sink + 1), np.array([*supplies, -sum(supplies)]))
    start = time.perf_counter()
    solver.solve()
    durations.append(time.perf_counter() - start)
print(json.dumps({"optimum": -solver.optimal_cost(), "seconds": min(durations)}))
