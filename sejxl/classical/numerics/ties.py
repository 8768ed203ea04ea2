"""Moves equal quantiles slightly apart, since a bin of no width has infinite information."""

from dataclasses import replace

import numpy as np

from sejxl.classical.numerics.panel import Panel
from sejxl.core.arrays import Floats

# The gap that is opened between equal quantiles, as a share of the item's range.
GAP_FRACTION = 0.001


def spread_ties(panel: Panel) -> Panel:
    """The panel with its non-decreasing answers made strictly increasing.

    In a run of equal quantiles, the one nearest the median is fixed, or the one on a bound. The
    others are offset by `GAP_FRACTION` of the range of the item's answers (in logs for a log
    item), or by less where a neighbouring quantile or a bound is closer.
    """
    patterns, pattern_indices = np.unique(panel.level_mask, axis=0, return_inverse=True)
    answers = panel.answers.copy()
    for index, level_mask in enumerate(patterns):
        item_mask = pattern_indices.ravel() == index
        cells = np.ix_(np.ones(len(panel.experts), dtype=bool), item_mask, level_mask)
        subset = panel.select_subset(np.arange(len(panel.experts)), item_mask)
        subset = replace(subset, levels=panel.levels[level_mask], answers=answers[cells])
        answers[cells] = _spread_answers(subset)
    return replace(panel, answers=answers)


def _spread_answers(panel: Panel) -> Floats:
    """Spread the ties of a panel whose items all have the same levels."""
    tied_mask = (np.diff(panel.answers, axis=2) == 0).any(axis=2)
    if not tied_mask.any():
        return panel.answers
    item = np.nonzero(tied_mask)[1]
    tied_answers = panel.answers[tied_mask]
    log = panel.log[item, None]
    lower, upper = panel.lower[item, None], panel.upper[item, None]
    if panel.limits is not None:
        lower = np.fmax(lower, np.nextafter(panel.limits[tied_mask][:, :1], np.inf))
        upper = np.fmin(upper, np.nextafter(panel.limits[tied_mask][:, 1:], -np.inf))

    def scale_values(values: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.where(log, np.log(np.maximum(values, 0)), values)

    values = scale_values(tied_answers)
    lowest = scale_values(np.fmin.reduce(panel.answers[:, :, 0])[item, None])
    highest = scale_values(np.fmax.reduce(panel.answers[:, :, -1])[item, None])
    # Where all answers are equal, their magnitude replaces the range.
    magnitude = np.where(log | (lowest == 0), 1, np.abs(lowest))
    gap = GAP_FRACTION * np.where(highest > lowest, highest - lowest, magnitude)

    level_count = len(panel.levels)
    first = np.stack(
        [(tied_answers < tied_answers[:, [j]]).sum(axis=1) for j in range(level_count)], axis=1
    )
    last = np.stack(
        [(tied_answers <= tied_answers[:, [j]]).sum(axis=1) - 1 for j in range(level_count)], axis=1
    )
    bounded_values = np.hstack([scale_values(lower), values, scale_values(upper)])
    below = values - np.take_along_axis(bounded_values, first, axis=1)
    above = np.take_along_axis(bounded_values, last + 2, axis=1) - values
    anchor_index = np.clip(np.abs(panel.levels - 0.5).argmin(), first, last)
    steps = np.arange(level_count) - np.where(
        below == 0, first, np.where(above == 0, last, anchor_index)
    )
    offsets = steps * np.minimum(gap, np.where(steps < 0, below, above) / (2 * level_count))
    adjusted = np.where(
        log, tied_answers * np.exp(np.where(log, offsets, 0)), tied_answers + offsets
    )

    # An offset may be below the floating-point resolution.
    for j in range(1, level_count):
        adjusted[:, j] = np.maximum(adjusted[:, j], np.nextafter(adjusted[:, j - 1], np.inf))
    adjusted = np.minimum(adjusted, upper)
    for j in reversed(range(level_count - 1)):
        adjusted[:, j] = np.minimum(adjusted[:, j], np.nextafter(adjusted[:, j + 1], -np.inf))

    answers = panel.answers.copy()
    answers[tied_mask] = adjusted
    return answers
