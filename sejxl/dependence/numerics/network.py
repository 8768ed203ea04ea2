"""Networks with ordered parents: from the answers on their arcs to a matrix, and back."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.core.errors import SejError
from sejxl.dependence.numerics.elementwise import Values
from sejxl.dependence.numerics.matrix import Correlations, to_pearson, to_rank
from sejxl.dependence.numerics.scales import Family, Scale, UnanswerableError, compute_bounds

# Below this, numpy's overhead per call outweighs the batching; above, the arrays leave the cache.
_BATCH_SIZES = range(6, 257)


class Arc(NamedTuple):
    child: str
    parent: str
    method: str
    answer: float  # NaN while unanswered


def iter_with_earlier_parents(arcs: Iterable[Arc]) -> Iterator[tuple[Arc, tuple[str, ...]]]:
    """Yield each arc with the parents that precede it for the same child."""
    parents: dict[str, tuple[str, ...]] = {}
    for arc in arcs:
        earlier = parents.get(arc.child, ())
        yield arc, earlier
        parents[arc.child] = (*earlier, arc.parent)


class CyclicNetworkError(SejError):
    """The arcs form a cycle. `cycle` starts and ends with the same variable."""

    def __init__(self, cycle: Sequence[str]) -> None:
        super().__init__(cycle)
        self.cycle = cycle

    def __str__(self) -> str:
        return f"the arcs form a cycle, {' → '.join(self.cycle)}. Remove or reverse one of them"


class Network:
    """A directed acyclic graph. A child's parents are in the order of its arcs.

    `variables` is in topological order; `families` has each child's arc indices.
    """

    def __init__(self, arcs: Sequence[Arc], unconnected: Iterable[str] = ()) -> None:
        self.arcs = arcs
        self.families: dict[str, list[int]] = {}
        parents: dict[str, list[str]] = {}
        for arc_index, arc in enumerate(arcs):
            self.families.setdefault(arc.child, []).append(arc_index)
            parents.setdefault(arc.child, []).append(arc.parent)
        sorter = TopologicalSorter(parents)
        for name in unconnected:
            sorter.add(name)
        try:
            self.variables = tuple(sorter.static_order())
        except CycleError as error:
            raise CyclicNetworkError(error.args[1]) from None

    def with_answers(self, arcs: Sequence[Arc]) -> "Network":
        """Return a copy for arcs that differ from these only in their answers."""
        network = copy(self)
        network.arcs = arcs
        return network


class _ArcState(NamedTuple):
    """The solution for one arc.

    `scale` is None while the question depends on missing answers, and the correlations are NaN
    until its answer is feasible. `error_message` is set if the answer or question is rejected.
    """

    scale: Scale | None = None
    partial: Values = math.nan
    pearson: Values = math.nan
    error_message: str = ""


@dataclass(frozen=True, eq=False)
class Solution:
    """The sequences have an entry for each arc, with NaN where that is not determined."""

    partials: Sequence[float]
    pearsons: Sequence[float]
    get_bounds: Callable[[], Sequence[Sequence[float]]]  # lazy: they cost more than the solution
    error_messages: dict[int, str]  # by arc index
    correlations: Correlations | None  # None unless every arc has a feasible answer


def solve_networks(networks: Sequence[Network]) -> list[Solution]:
    """Solve networks, in batches where they are complete and have the same questions."""
    groups: dict[object, list[Network]] = {}
    for network in networks:
        *questions, answers = tuple(zip(*network.arcs, strict=True)) or [(math.nan,)]
        key = network if math.isnan(sum(answers)) else (network.variables, *questions)
        groups.setdefault(key, []).append(network)
    solutions = {
        network: solution
        for group in groups.values()
        for network, solution in zip(group, _solve_batch(group), strict=True)
    }
    return [solutions[network] for network in networks]


def _solve_batch(networks: Sequence[Network]) -> list[Solution]:
    if len(networks) < _BATCH_SIZES.start:
        return list(map(solve_network, networks))
    count, first = len(networks), networks[0]
    pearson = None
    if count in _BATCH_SIZES:
        answers = np.array([[arc.answer for arc in network.arcs] for network in networks], float)
        identity = np.eye(len(first.variables))[..., None].repeat(count, axis=2)
        with np.errstate(all="ignore"):
            states, pearson = _solve_arcs(first, list(answers.T.copy()), identity)
    if pearson is None:
        # Bisect until the networks with an infeasible answer are solved singly.
        return _solve_batch(networks[: count // 2]) + _solve_batch(networks[count // 2 :])

    @cache
    def get_bounds() -> Floats:
        bounds = np.empty((len(states), 2, count))
        for row, state in zip(bounds, states, strict=True):
            row[0], row[1] = _compute_arc_bounds(state)
        return bounds

    _, partials, pearsons, _ = zip(*states, strict=True)
    rows = zip(np.transpose(partials).tolist(), np.transpose(pearsons).tolist(), strict=True)
    ranks = to_rank(np.ascontiguousarray(pearson.T))
    return [
        Solution(
            *row,
            lambda index=index: get_bounds()[..., index].tolist(),  # type: ignore[misc]
            {},
            Correlations(first.variables, ranks[index]),
        )
        for index, row in enumerate(rows)
    ]


def solve_network(network: Network) -> Solution:
    """Solve every arc that the available answers determine."""
    answers = [float(arc.answer) for arc in network.arcs]
    states, pearson = _solve_arcs(network, answers, np.eye(len(network.variables)))
    return Solution(
        [state.partial for state in states],
        [state.pearson for state in states],
        lambda: list(map(_compute_arc_bounds, states)),
        {index: state.error_message for index, state in enumerate(states) if state.error_message},
        None if pearson is None else Correlations(network.variables, to_rank(pearson)),
    )


def _compute_arc_bounds(state: _ArcState) -> tuple[Values, Values]:
    return compute_bounds(state.scale) if state.scale else (math.nan, math.nan)


def _solve_arcs(
    network: Network, answers: Sequence[Values], pearson: Floats
) -> tuple[list[_ArcState], Floats | None]:
    """Fill in the identity `pearson`, (V, V) or (V, V, B). A batch stops at its first failure."""
    index_by_name = {name: index for index, name in enumerate(network.variables)}
    states = [_ArcState()] * len(network.arcs)
    is_complete = True
    for child, index in index_by_name.items():
        if not (arc_indices := network.families.get(child)):
            continue
        parents = [index_by_name[network.arcs[x].parent] for x in arc_indices]
        parent_rows = pearson.take(parents, 0)[:, :index]
        block = parent_rows.take(parents, 1)
        try:
            family = Family(block if is_complete else (block := _get_known_leading_block(block)))
        except np.linalg.LinAlgError:
            message = "the parents are so strongly correlated that one is redundant"
            states[arc_indices[0]], solved = _ArcState(error_message=message), []
        else:
            for x in arc_indices[: len(block)]:
                states[x] = _solve_arc(family, network.arcs[x].method, answers[x])
                if states[x].partial is math.nan:
                    break
            solved = family.pearson
        if len(solved) == len(parents):
            row = family.compute_child_row(parent_rows)
        elif pearson.ndim > 2:
            return states, None
        else:
            # Whatever is missing, a variable independent of all parents is so of the child.
            is_complete = False
            row = np.where(parent_rows.any(axis=0), np.nan, 0.0)
            row[parents[: len(solved)]] = solved
        pearson[index, :index] = pearson[:index, index] = row
    return states, pearson if is_complete else None


def _get_known_leading_block(block: Floats) -> Floats:
    """Return the largest leading block without NaN."""
    unknown_mask = np.isnan(np.tril(block)).any(axis=1)
    count = unknown_mask.argmax() if unknown_mask.any() else len(block)
    return block[:count, :count]


def _solve_arc(family: Family, method: str, answer: Values) -> _ArcState:
    """Add the family's next arc, if its answer is feasible."""
    try:
        scale = family.get_scale(method)
    except UnanswerableError as error:
        return _ArcState(error_message=str(error))
    is_single = isinstance(answer, float)
    if is_single and math.isnan(answer):
        return _ArcState(scale)
    partial = scale.to_partial(answer)
    if not family.is_admissible(partial):
        message = _describe_infeasible_answer(answer, *compute_bounds(scale)) if is_single else ""
        return _ArcState(scale, error_message=message)
    family.add_arc(partial)
    return _ArcState(scale, partial, family.pearson[-1])


def _describe_infeasible_answer(answer: float, lower: float, upper: float) -> str:
    if lower < answer < upper:
        return (
            f"{answer:.15g} is so near its bound that the matrix would be singular. "
            f"Choose a value further inside the range {format_range(lower, upper)}"
        )
    return f"{answer:.15g} is not feasible: it must lie strictly {format_range(lower, upper)}"


def format_range(lower: float, upper: float) -> str:
    """Format an interval, rounded inwards so that every value inside it is feasible."""
    scale_factor = 10 ** max(4, 2 - math.floor(math.log10(max(upper - lower, 1e-12))))
    low, high = (
        math.ceil(lower * scale_factor - 1e-6) / scale_factor,
        math.floor(upper * scale_factor + 1e-6) / scale_factor,
    )
    return f"between {low:.15g} and {high:.15g}"


def compute_answers(correlations: Correlations, network: Network) -> list[float]:
    """Return each arc's answer as implied by `correlations`; NaN where it is undefined.

    The answers reproduce the matrix if it has the independences that `network` implies.
    """
    index_by_name = {name: index for index, name in enumerate(network.variables)}
    pearson = to_pearson(correlations.select_variables(network.variables))
    answers = [math.nan] * len(network.arcs)
    for child, arc_indices in network.families.items():
        parents = [index_by_name[network.arcs[arc_index].parent] for arc_index in arc_indices]
        family = Family(pearson.take(parents, 0).take(parents, 1))
        for arc_index, target in zip(
            arc_indices, pearson[index_by_name[child], parents].tolist(), strict=True
        ):
            partial = family.compute_partial(target)
            with suppress(UnanswerableError):
                answers[arc_index] = family.get_scale(network.arcs[arc_index].method).to_answer(
                    partial
                )
            family.add_arc(partial)
    return answers
