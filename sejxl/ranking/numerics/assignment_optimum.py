"""The assignment with the greatest total affinity, as a minimum-cost flow.

Each reviewer has a price, and each proposal chooses the reviewers with the greatest affinity less
price. The primal-dual method adjusts prices and choices until all loads are within their bounds.
It runs on a shortlist of pairs, which grows until no proposal prefers any other reviewer at the
final prices; by duality, the result is then optimal among all pairs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra, maximum_flow

from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.ranking.numerics.assignment_loads import AssignmentRequest, find_feasible_pairs

# Affinities become whole numbers with this many digits, so that sums of prices are exact.
_DIGIT_COUNT = 12
_DESCENT_ITERATIONS = 3


class Effort(NamedTuple):
    cooling_steps: int
    scaling_iterations: int
    spare_pair_count: int
    max_stale_share: float  # beyond this share of proposals, the shortlist has distorted the prices


# The second is for affinities of very low rank, such as distances along one axis.
_EFFORTS = Effort(4, 4, 5, 0.25), Effort(6, 100, 20, 1)
# Estimates of the prices use single precision, for speed.
Estimates = NDArray[np.floating[Any]]


def maximise_affinity(request: AssignmentRequest) -> Bools:
    """Return the optimal pairs (proposals by reviewers), the fixed ones included."""
    feasible = find_feasible_pairs(request)
    pairs = request.fixed.copy()
    is_open = request.demands > 0
    if not is_open.any():
        return pairs
    lower, upper = map(request.subtract_fixed, (request.min_loads, request.max_loads))
    demands = request.demands[is_open]
    values = request.affinity[is_open].astype(float, copy=False)
    values -= values.max()
    span = -values.min() or 1
    scale = 10 ** (_DIGIT_COUNT - np.ceil(np.log10(span)))
    np.rint(np.multiply(values, scale, out=values), out=values)
    # Prices on the affinities' own grid preserve their ties, which one maximum flow resolves.
    step = max(np.gcd.reduce(values.ravel()[:: values.size // 5000 + 1].astype(np.int64)), 1)
    is_barred = ~(request.selectable[is_open] & (upper > 0))
    relative = values.astype(np.float32) / np.float32(span * scale)
    relative[is_barred], values[is_barred] = -3, -np.inf
    for effort in _EFFORTS:
        prices = _estimate_prices(relative, demands, lower, upper, effort)
        prices = _refine_prices(relative, prices, demands, lower, upper)
        prices = step * np.rint(prices.astype(float) * span * scale / step)
        chosen = _generate_columns(values, prices, feasible[is_open], demands, lower, upper, effort)
        if chosen is not None:
            pairs[is_open] |= chosen
            break
    return pairs


def _generate_columns(
    values: Floats,
    prices: Floats,
    shortlist: Bools,
    demands: Ints,
    lower: Ints,
    upper: Ints,
    effort: Effort,
) -> Bools | None:
    chosen = np.zeros_like(shortlist)
    surpluses = values - prices
    stale_rows = np.arange(len(values))
    while len(stale_rows):
        ranked = _rank_columns(surpluses[stale_rows], demands.max() + effort.spare_pair_count)
        shortlist[stale_rows[:, None], ranked] = True
        chosen[stale_rows] = False
        chosen[stale_rows[:, None], ranked] = np.arange(ranked.shape[1]) < demands[stale_rows, None]
        rows, columns = np.divmod(np.flatnonzero(shortlist & (values > -np.inf)), len(prices))
        flows, prices = _balance_flow(
            rows, columns, values[rows, columns], chosen[rows, columns], prices, lower, upper
        )
        chosen[rows, columns] = flows
        rows, columns = rows[flows], columns[flows]
        np.subtract(values, prices, out=surpluses)
        held = surpluses[rows, columns]
        surpluses[rows, columns] = -np.inf
        worst_held = np.minimum.reduceat(held, np.cumsum(demands) - demands)
        stale_rows = np.flatnonzero(surpluses.max(axis=1) > worst_held)
        surpluses[rows, columns] = held
        if len(stale_rows) > effort.max_stale_share * len(values):
            return None
    return chosen


def _rank_columns(values: Floats, column_count: int) -> Ints:
    """Return the indices of each row's largest values, largest first; `values` is overwritten.

    Ties are broken at random, or else all proposals would shortlist the same reviewers.
    """
    row_count, size = values.shape
    generator = np.random.default_rng(0)
    windows = np.lib.stride_tricks.sliding_window_view(generator.random(size + row_count) / 2, size)
    values += windows[generator.permutation(row_count)]
    ranked = np.empty((row_count, min(column_count, size)), np.int64)
    np.maximum(values, np.finfo(float).min, out=values)
    for rank in range(ranked.shape[1]):
        ranked[:, rank] = values.argmax(axis=1)
        values[np.arange(row_count), ranked[:, rank]] = -np.inf
    return ranked


def _estimate_prices(
    values: Estimates, demands: Ints, lower: Ints, upper: Ints, effort: Effort
) -> Estimates:
    """Approximate the prices by Sinkhorn scaling. They affect the speed, not the optimum."""
    prices = np.zeros(len(lower), np.float32)
    shifts = np.linspace(-2, 2, 9)[:, None]
    log_lower, log_upper = np.log(np.maximum([lower, upper], 1e-30))
    for temperature in (4.0**-step for step in range(1, effort.cooling_steps + 1)):
        kernel = (values - prices) / temperature
        kernel -= kernel.max(axis=1, keepdims=True)
        np.exp(np.maximum(kernel, -30, out=kernel), out=kernel)
        offsets = prices / temperature
        log_scales = np.zeros(len(lower))
        for _ in range(effort.scaling_iterations):
            row_scales = demands / (kernel @ np.exp(log_scales, dtype=np.float32))
            log_loads = np.log(row_scales.astype(np.float32) @ kernel) + offsets
            # A common shift of all prices is the slowest direction, so it is solved for directly.
            totals = np.exp(np.clip(log_loads + shifts, log_lower, log_upper)).sum(axis=1)
            log_loads += np.interp(demands.sum(), totals - 1e-3 * shifts[::-1, 0], shifts[:, 0])
            log_scales = offsets + np.clip(0, log_lower - log_loads, log_upper - log_loads)
            log_scales = np.clip(log_scales, -20, 20)
        prices = (temperature * (offsets - log_scales)).astype(np.float32)
    return prices


def _refine_prices(
    values: Estimates, prices: Estimates, demands: Ints, lower: Ints, upper: Ints
) -> Estimates:
    """Improve approximate prices by coordinate descent on the dual program."""
    transposed = np.ascontiguousarray(values.T)
    ranks = np.arange(min(upper.max() + 1, len(values)))[::-1]
    for _ in range(_DESCENT_ITERATIONS):
        surpluses = transposed - _compute_thresholds(np.sort(values - prices), demands)
        surpluses.sort()
        surpluses = surpluses[:, -len(ranks) :]
        # The common shift at which the loads, within their bounds, add up to the demand.
        optional = np.sort(surpluses[(ranks >= lower[:, None]) & (ranks < upper[:, None])])
        if 0 < (count := demands.sum() - lower.sum()) < len(optional):
            surpluses -= (optional[-count] + optional[-count - 1]) / 2
        ceilings = np.where(lower > 0, _compute_thresholds(surpluses, lower), np.inf)
        floors = _compute_thresholds(surpluses, upper)
        prices = np.minimum(np.maximum(floors, 0), ceilings)
    return prices


def _compute_thresholds(ascending: Estimates, counts: Ints) -> Estimates:
    """For each sorted row, return a number that `counts` of its values exceed."""
    row_count, size = ascending.shape
    indices = np.clip([size - counts - 1, size - counts], 0, size - 1)
    return np.asarray(ascending[np.arange(row_count), indices].mean(axis=0))


def _balance_flow(
    rows: Ints,
    columns: Ints,
    values: Floats,
    chosen: Bools,
    prices: Floats,
    lower: Ints,
    upper: Ints,
) -> tuple[Bools, Floats]:
    """Return the optimal choice among the given pairs, and its prices.

    The nodes are the reviewers, a hub that takes their loads, and the proposals. `chosen` must be
    each proposal's best choice at `prices`.
    """
    hub = len(prices)
    node_count = hub + rows[-1] + 2
    tails = np.r_[rows + hub + 1, :hub]
    heads = np.r_[columns, np.full(hub, hub)]
    costs = np.r_[-values, np.zeros(hub)]
    minima, maxima = np.r_[np.zeros_like(rows), lower], np.r_[np.ones_like(rows), upper]
    loads = np.bincount(columns[chosen], minlength=hub)
    accepted = np.clip(
        loads, np.where(prices > 0, upper, lower), np.where(prices < 0, lower, upper)
    )
    flows = np.r_[chosen, accepted]
    excess = np.r_[loads - accepted, accepted.sum() - loads.sum(), np.zeros(rows[-1] + 1, np.int64)]
    potentials = np.r_[-prices, 0, np.full(rows[-1] + 1, np.inf)]
    np.minimum.at(potentials, tails[:-hub][chosen], (values - prices[columns])[chosen])

    # Each arc appears in both directions, sorted as a sparse matrix needs them.
    order = np.argsort(np.r_[tails, heads] * node_count + np.r_[heads, tails])
    opposite = np.argsort(order)[(order + len(tails)) % len(order)]
    tails, heads = np.r_[tails, heads][order], np.r_[heads, tails][order].astype(np.int32)
    residuals = np.r_[maxima - flows, flows - minima][order]
    costs = np.r_[costs, -costs][order]
    starts = np.searchsorted(tails, np.arange(node_count + 1)).astype(np.int32)
    graph = csr_array((costs.copy(), heads, starts), (node_count, node_count))
    reduced_costs = costs + potentials[tails] - potentials[heads]
    sign = 1
    while excess.any():
        # Searches alternate between the two sides, so that the nodes of both get disjoint paths.
        sign = -sign
        weights = np.where(residuals > 0, reduced_costs, np.inf)
        graph.data = weights if sign > 0 else weights[opposite]
        distances = dijkstra(graph, indices=np.flatnonzero(sign * excess > 0), min_only=True)
        reach = distances[(sign * excess < 0) & (distances < np.inf)].max()
        steps = sign * np.minimum(distances, reach)
        potentials += steps
        reduced_costs += steps[tails] - steps[heads]
        tight = np.flatnonzero((reduced_costs == 0) & (residuals > 0))
        pushed = _push_flow(tails[tight], heads[tight], residuals[tight], excess)
        residuals[tight] -= pushed
        residuals[opposite[tight]] += pushed
        np.subtract.at(excess, tails[tight], pushed)
        np.add.at(excess, heads[tight], pushed)
    return residuals[np.argsort(order)[: len(rows)]] == 0, potentials[hub] - potentials[:hub]


def _push_flow(tails: Ints, heads: Ints, capacities: Ints, excess: Ints) -> Ints:
    """Return each arc's share of a maximum flow from positive to negative `excess`."""
    source, sink = len(excess), len(excess) + 1
    givers, takers = np.flatnonzero(excess > 0), np.flatnonzero(excess < 0)
    all_tails = np.concatenate([tails, np.full(len(givers), source), takers], dtype=np.int32)
    all_heads = np.concatenate([heads, givers, np.full(len(takers), sink)], dtype=np.int32)
    limits = np.concatenate([capacities, excess[givers], -excess[takers]], dtype=np.int32)
    network = csr_array((limits, (all_tails, all_heads)), (sink + 1, sink + 1))
    return np.asarray(np.maximum(maximum_flow(network, source, sink).flow[tails, heads], 0))
