"""Items that are the branches of one node of an event tree, and so sum to a total."""

from dataclasses import dataclass

import numpy as np

from sejxl.classical.numerics.panel import Panel
from sejxl.core.arrays import Floats
from sejxl.core.errors import Problems
from sejxl.core.formatting import format_list

# An expert's medians may sum to this share more or less than the total without a warning.
SUM_TOLERANCE = 0.1


@dataclass(frozen=True)
class Node:
    name: str
    total: float
    item_indices: list[int]


def list_nodes(panel: Panel) -> list[Node]:
    item_indices: dict[tuple[str, float], list[int]] = {}
    for index, branch in enumerate(panel.branches):
        if branch:
            item_indices.setdefault(branch, []).append(index)
    return [Node(*branch, indices) for branch, indices in sorted(item_indices.items())]


def rescale_branches(draws: Floats, panel: Panel) -> None:
    """Multiply each node's `draws` (I, n) by total / Σx, in place.

    A negative draw, from a tail's overshoot, counts as 0. If all are 0, the branches get equal
    shares. A node with a blank branch is blank.
    """
    for node in list_nodes(panel):
        parts = np.maximum(draws[node.item_indices], 0)
        parts[:, parts.sum(axis=0) == 0] = 1
        draws[node.item_indices] = node.total * (parts / parts.sum(axis=0))


def check_branch_sums(panel: Panel, medians: Floats, problems: Problems) -> None:
    """Warn for each node where an expert's `medians` (I, E) do not sum to about the total."""
    for node in list_nodes(panel):
        sums = medians[node.item_indices].sum(axis=0)
        deviations = np.abs(sums / node.total - 1).round(9)
        if len(experts := np.flatnonzero(deviations > SUM_TOLERANCE)):
            listing = format_list((f"{sums[e]:.4g} for {panel.experts[e]}" for e in experts), 20)
            problems.add_warning(
                f"Branches of {node.name}",
                f"The medians should sum to about {node.total:g}, but sum to {listing}. Ask these "
                "experts to check their answers.",
            )
