"""Enumerate subsets of seeds or experts in chunks, within limits on time and memory."""

from collections.abc import Iterable, Iterator
from itertools import chain, combinations, islice

import numpy as np

from sejxl.classical.numerics.model import Model
from sejxl.core.arrays import Bools

# The cost limit of one request, as `compute_subset_limit` estimates it: a few minutes.
MAX_OPERATIONS = 300_000_000_000
# Unless a setting asks for more, a report spends seconds on a check where a cell may take minutes.
REPORT_LIMIT_DIVISOR = 50
# Array elements per chunk: the number of subsets times the elements that each needs.
CHUNK_CELLS = 600_000

# glibc keeps up to twice its largest freed block on the heap. Freeing this untouched block stops
# it from returning a chunk's arrays to the kernel, whose page faults cost a tenth of the time.
np.empty(4 * CHUNK_CELLS)


def compute_subset_limit(model: Model, scored_item_count: int, max_operations: int) -> int:
    """Return how many subsets can be fitted and scored within `max_operations`."""
    expert_count, _, level_count = model.panel.answers.shape
    # Pooling costs a pass over the merged knots, and more per knot the more experts there are.
    item_cost = expert_count * level_count * min(1 + expert_count / 30, 15) + 50
    search_cost = _count_candidates(model) * int(model.distributions.seeds.sum()) / 3
    return int(max_operations / (item_cost * (search_cost + 4 * scored_item_count)))


def compute_chunk_size(model: Model, scored_item_count: int) -> int:
    """Return the number of subsets per chunk that keeps memory use constant."""
    expert_count, _, level_count = model.panel.answers.shape
    search_cells = _count_candidates(model) * (expert_count + int(model.distributions.seeds.sum()))
    return max(CHUNK_CELLS // (search_cells + (expert_count + scored_item_count) * level_count), 1)


def iter_all_subsets(population: int, size: int, chunk_size: int) -> Iterator[Bools]:
    """Masks (population, at most chunk_size) of all subsets of `size`, in lexicographic order."""
    members = chain.from_iterable(combinations(range(population), size))
    while len(indices := np.fromiter(islice(members, chunk_size * size), np.int64)):
        yield _build_masks(population, indices.reshape(-1, size))


def iter_random_subsets(
    population: int, size: int, count: int, chunk_size: int, rng: np.random.Generator
) -> Iterator[Bools]:
    """Masks of `count` subsets of a size, drawn uniformly and independently."""
    for start in range(0, count, chunk_size):
        keys = rng.random((min(chunk_size, count - start), population))
        yield _build_masks(population, keys.argsort(axis=1)[:, :size])


def merge_chunks(masks: Iterable[Bools], chunk_size: int) -> Iterator[Bools]:
    """Concatenate consecutive masks up to `chunk_size` columns, to share their overhead."""
    pending: list[Bools] = []
    for mask in masks:
        if pending and sum(x.shape[1] for x in (*pending, mask)) > chunk_size:
            yield np.hstack(pending)
            pending = []
        pending.append(mask)
    if pending:
        yield np.hstack(pending)


def _build_masks(population: int, members: np.ndarray) -> Bools:
    masks = np.zeros((population, len(members)), dtype=bool)
    masks[members, np.arange(len(members))[:, None]] = True
    return masks


def _count_candidates(model: Model) -> int:
    return len(model.panel.experts) if model.options.method.endswith("_opt") else 1
