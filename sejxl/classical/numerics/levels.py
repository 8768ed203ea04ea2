"""Quantile levels that differ by item."""

from dataclasses import replace

import numpy as np

from sejxl.classical.numerics.panel import Panel
from sejxl.core.arrays import Bools, Floats
from sejxl.core.errors import InputError


def reduce_to_shared_levels(panel: Panel) -> Panel:
    """Restrict the seeds to the levels that all seeds share, and drop the levels left unused."""
    if not np.isnan(panel.answers).any() or (level_mask := panel.level_mask).all():
        return panel
    shared_mask = level_mask[panel.seeds].all(axis=0)
    if not shared_mask.any():
        raise InputError.from_location(
            "Answers", "the seeds have no quantile level in common, so they cannot be scored."
        )
    level_mask[panel.seeds] = shared_mask
    used_mask = level_mask[panel.answered.any(axis=0)].any(axis=0)
    answers = np.where(level_mask, panel.answers, np.nan)[:, :, used_mask]
    return replace(panel, levels=panel.levels[used_mask], answers=answers)


def interpolate_levels(edges: Floats, levels: Floats, level_mask: Bools) -> Floats:
    """Return edges (I, n, Q + 2) with the levels outside `level_mask` (I, Q) interpolated.

    A knot inside a uniform bin changes neither the distribution nor its information, so that all
    items can be processed at the same levels.
    """
    cumulative_levels = np.concatenate([[0], levels, [1]])
    known_mask = np.pad(level_mask, ((0, 0), (1, 1)), constant_values=True)
    indices = np.arange(len(cumulative_levels))
    below = np.maximum.accumulate(np.where(known_mask, indices, 0), axis=1)
    above = np.minimum.accumulate(np.where(known_mask, indices, indices[-1])[:, ::-1], axis=1)
    above = above[:, ::-1]
    mass = np.where(known_mask, 1, cumulative_levels[above] - cumulative_levels[below])
    fraction = (cumulative_levels - cumulative_levels[below]) / mass
    left, right = (np.take_along_axis(edges, side[:, None], axis=2) for side in (below, above))
    return np.asarray(left + fraction[:, None] * (right - left))
