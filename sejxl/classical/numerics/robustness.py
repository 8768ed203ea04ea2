"""Refit the decision maker with subsets of the seeds or experts excluded."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, combinations
from math import comb

import numpy as np

from sejxl.classical import limits
from sejxl.classical.numerics.model import FullScores, Model, evaluate_decision_makers
from sejxl.classical.numerics.subsets import (
    MAX_OPERATIONS,
    compute_chunk_size,
    compute_subset_limit,
)
from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_count
from sejxl.core.limits import check_limit
from sejxl.core.progress import report_progress


@dataclass(frozen=True)
class Robustness:
    """A row for each set left out, the empty set first; NaN where no decision maker is left."""

    noun: str  # seed or expert
    left_out: list[tuple[str, ...]]
    scores: FullScores
    shift: Floats


@dataclass(frozen=True)
class _Subsets:
    """S subsets of a study, as masks over the items and experts of one model."""

    model: Model
    item_mask: Bools  # (V, S) over the model's items
    expert_mask: Bools | None = None  # (E, S)
    variant_indices: Ints | None = None  # (I, S): the model's item for each study item


def compute_robustness(
    model: Model, leave_out: str, up_to: int, max_operations: int = MAX_OPERATIONS
) -> Robustness:
    """Leave out every set of at most `up_to` `items` (seeds) or `experts`."""
    panel, method = model.panel, model.options.method
    model.require_method(method)
    exclude: Callable[[Model, Bools], _Subsets]
    if leave_out == "items":
        noun, exclude = "seed", _exclude_seeds
        names = [panel.items[i] for i in np.flatnonzero(panel.seeds)]
    else:
        noun, exclude, names = "expert", _exclude_experts, list(panel.experts)
    if len(names) < 2:
        raise InputError.from_location(
            "", f"Leaving {noun}s out needs at least 2, and this study has {len(names)}."
        )
    sizes = range(min(up_to, len(names) - 1) + 1)
    variants_per_item = 1 if leave_out == "items" else 2
    limit = min(
        limits.LEFT_OUT_SETS,
        compute_subset_limit(model, variants_per_item * len(panel.items), max_operations),
    )
    count = 0
    for size in sizes:
        count += comb(len(names), size)
        if count > 1e15:  # exceeds every limit; the exact count is not needed
            break
    check_limit(
        limit,
        count,
        f"ways to leave out up to {size:,} of {format_count(len(names), noun)}",
        "Leave out fewer, or use a method without optimisation."
        if limit < limits.LEFT_OUT_SETS and method.endswith("_opt")
        else "Leave out fewer.",
    )

    subsets = list(chain.from_iterable(combinations(range(len(names)), size) for size in sizes))
    results = np.empty((4, count))
    chunk_size = compute_chunk_size(model, variants_per_item * len(panel.items))
    for start in range(0, count, chunk_size):
        chunk = subsets[start : start + chunk_size]
        excluded_mask = np.zeros((len(names), len(chunk)), dtype=bool)
        excluded_mask[
            list(chain(*chunk)), np.repeat(np.arange(len(chunk)), [len(subset) for subset in chunk])
        ] = True
        scores, quantiles = _evaluate_subsets(exclude(model, excluded_mask))
        if not start:
            low, median, high = quantiles[:, :, :1]
            interval = np.where(high > low, high - low, np.nan)
        shift = np.fmax.reduce(np.abs(quantiles[1] - median) / interval, axis=0)
        columns = slice(start, start + chunk_size)
        results[:, columns] = scores.calibration, scores.information, scores.information_all, shift
        report_progress(f"Leaving out {noun}s", start + len(chunk), count)
    shift = results[3]
    shift[shift < 1e-9] = 0  # rounding error
    left_out = [subset for size in sizes for subset in combinations(names, size)]
    return Robustness(noun, left_out, FullScores(*results[:3]), shift)


def _evaluate_subsets(subsets: _Subsets) -> tuple[FullScores, Floats]:
    """The scores (S,) and lowest, middle and highest quantiles (3, I, S) for each subset."""
    model, options = subsets.model, subsets.model.options
    seeds = subsets.item_mask[model.distributions.seeds]
    (weights,), sample_size = model.fit_subsets([options.method], seeds, subsets.expert_mask)
    scores, quantiles = evaluate_decision_makers(
        model.pool, weights, subsets.item_mask, sample_size
    )
    if model.reported_pool is not model.pool:
        quantiles = evaluate_decision_makers(
            model.reported_pool, weights, subsets.item_mask, sample_size
        )[1]
    if subsets.variant_indices is None:
        return scores, quantiles
    return scores, np.take_along_axis(quantiles, subsets.variant_indices[None], axis=1)


def _exclude_seeds(model: Model, excluded_mask: Bools) -> _Subsets:
    item_count, subset_count = len(model.panel.items), excluded_mask.shape[1]
    item_mask = np.ones((item_count, subset_count), dtype=bool)
    item_mask[model.distributions.seeds] = ~excluded_mask
    return _Subsets(model, item_mask)


def _exclude_experts(model: Model, excluded_mask: Bools) -> _Subsets:
    """Deleting an expert who gave an item's lowest or highest value narrows its range.

    That gives each item only a few variants, however many subsets there are. Each variant becomes
    an item of its own, without the answers that lie beyond its range.
    """
    panel = model.panel
    item_count = len(panel.items)
    depth = int(excluded_mask.sum(axis=0).max()) + 1
    ranks, dropped = [], []
    for side, sign in enumerate((1, -1)):
        outer_quantiles = extremes = np.fmin.reduce(sign * panel.answers, axis=2)
        if panel.limits is not None:
            extremes = np.minimum(outer_quantiles, np.fmin(sign * panel.limits[:, :, side], np.inf))
        order = np.lexsort((outer_quantiles, extremes), axis=0)  # (E, I), the unanswered last
        ranks.append(order.argsort(axis=0))
        dropped.append((~excluded_mask)[order[:depth]].argmax(axis=0))  # (I, S)
    shape = (item_count, depth, depth)
    keys = np.ravel_multi_index((np.arange(item_count)[:, None], *dropped), shape)
    distinct, variant_indices = np.unique(keys, return_inverse=True)
    item, lowest, highest = np.unravel_index(distinct, shape)
    variants = panel.select_subset(np.arange(len(panel.experts)), item)
    variants.answers[(ranks[0][:, item] < lowest) | (ranks[1][:, item] < highest)] = np.nan
    variant_indices = variant_indices.reshape(keys.shape)
    item_mask = np.zeros((len(item), excluded_mask.shape[1]), dtype=bool)
    np.put_along_axis(item_mask, variant_indices, True, axis=0)
    return _Subsets(Model(variants, model.options), item_mask, ~excluded_mask, variant_indices)
