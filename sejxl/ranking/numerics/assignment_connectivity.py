"""Connect competing proposals through shared reviewers, so that biases can be estimated."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from sejxl.core.arrays import Bools, Ints
from sejxl.ranking.numerics.assignment_loads import AssignmentRequest

# The loss of affinity, the indices of the pairs that change, and their new reviewers.
Exchange = tuple[float, list[int], list[int]]


def count_extra_components(pairs: Bools, budget_groups: Ints) -> int:
    """Count the connected components of proposals in excess of one for each budget group."""
    proposals, reviewers = np.divmod(np.flatnonzero(pairs), pairs.shape[1])
    labels = _label_components(proposals, reviewers, pairs.shape)[proposals]
    groups = budget_groups[proposals]
    return len(set(zip(groups.tolist(), labels.tolist(), strict=True))) - len(np.unique(groups))


def connect_proposals(request: AssignmentRequest, pairs: Bools, max_loss: float) -> Bools:
    """Join components, smallest first, each by its cheapest exchange, within `max_loss` in all."""
    proposals, reviewers = np.divmod(np.flatnonzero(pairs), pairs.shape[1])
    proposal_count = len(pairs)
    is_pending = pairs.any(axis=1)
    while is_pending.any():
        labels = _label_components(proposals, reviewers, pairs.shape)
        proposal_labels = labels[:proposal_count]
        sizes = np.bincount(proposal_labels)[proposal_labels]
        inside = proposal_labels == proposal_labels[is_pending][sizes[is_pending].argmin()]
        competing = np.isin(request.budget_groups, request.budget_groups[inside]) & ~inside
        outside = np.isin(proposal_labels, proposal_labels[competing])
        exchanges = _list_exchanges(request, proposals, reviewers, inside, outside)
        loss, indices, new_reviewers = min(exchanges, default=(np.inf, [], []))
        if loss > max_loss:
            is_pending &= ~inside
        else:
            max_loss -= loss
            reviewers[indices] = new_reviewers
    connected = np.zeros_like(pairs)
    connected[proposals, reviewers] = True
    return connected


def _label_components(proposals: Ints, reviewers: Ints, shape: tuple[int, ...]) -> Ints:
    size = sum(shape)
    graph = csr_array((np.ones(len(proposals)), (proposals, reviewers + shape[0])), (size, size))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _list_exchanges(
    request: AssignmentRequest, proposals: Ints, reviewers: Ints, inside: Bools, outside: Bools
) -> Iterator[Exchange]:
    """Yield the cheapest swaps and moves that join the proposals `inside` to some `outside`."""
    is_movable = ~request.fixed[proposals, reviewers]
    own, other = (np.flatnonzero(side[proposals] & is_movable) for side in (inside, outside))
    if not outside[proposals].any():
        return
    affinity, allowed = request.affinity, request.allowed
    current = affinity[proposals, reviewers]
    on_cycle = _find_cycle_edges(proposals, reviewers + len(affinity))
    # A swap of two bridges would leave as many components as before.
    for index in own.tolist():
        proposal, reviewer = proposals[index], reviewers[index]
        is_valid = allowed[proposal, reviewers[other]] & allowed[proposals[other], reviewer]
        if len(partners := other[is_valid & (on_cycle[index] | on_cycle[other])]):
            losses = current[index] - affinity[proposal, reviewers[partners]]
            losses += current[partners] - affinity[proposals[partners], reviewer]
            partner = partners[losses.argmin()]
            yield losses.min(), [index, partner], [reviewers[partner], reviewer]
    loads = np.bincount(reviewers, minlength=affinity.shape[1])
    can_leave = (loads > request.min_loads)[reviewers] & (on_cycle | (loads[reviewers] == 1))
    for sources, side in (own, outside), (other, inside):
        indices, targets = sources[can_leave[sources]], np.unique(reviewers[side[proposals]])
        targets = targets[loads[targets] < request.max_loads[targets]]
        block = np.ix_(proposals[indices], targets)
        losses = np.where(allowed[block], current[indices, None] - affinity[block], np.inf)
        if losses.size:
            row, column = np.unravel_index(losses.argmin(), losses.shape)
            yield losses.min(), [indices[row]], [targets[column]]


def _find_cycle_edges(tails: Ints, heads: Ints) -> Bools:
    """Mask the edges that are not bridges.

    With the edges oriented by a depth-first search, these are the edges within a strongly
    connected component (Robbins' theorem).
    """
    size = int(heads.max()) + 1
    neighbours: list[list[int]] = [[] for _ in range(size)]
    for tail, head in zip(tails.tolist(), heads.tolist(), strict=True):
        neighbours[tail].append(head)
        neighbours[head].append(tail)
    parents: dict[int, int] = {}
    arcs = []
    stack = [(node, node) for node in range(size)]
    while stack:
        node, parent = stack.pop()
        if node not in parents:
            parents[node] = parent
            arcs.append((parent, node))
            arcs += [(node, x) for x in neighbours[node] if x in parents and x != parent]
            stack += [(x, node) for x in neighbours[node] if x not in parents]
    graph = csr_array((np.ones(len(arcs)), tuple(np.array(arcs).T)), (size, size))
    labels = connected_components(graph, connection="strong")[1]
    return np.asarray(labels[tails] == labels[heads])
