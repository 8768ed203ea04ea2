"""Invented panels, and the real studies, for the tests of the Classical Model."""

from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
from hypothesis import strategies as st
from scipy.special import ndtri

import sejxl
from sejxl.classical.numerics.panel import Panel
from sejxl.classical.options import Method
from sejxl.classical.tables.reader import read_panel

ALL_METHODS = get_args(Method)
THREE_LEVELS, FIVE_LEVELS = (0.05, 0.5, 0.95), (0.05, 0.25, 0.5, 0.75, 0.95)


def make_panel(
    answers,
    realisations,
    levels=THREE_LEVELS,
    log=False,
    lower=-np.inf,
    upper=np.inf,
    weights=np.nan,
):
    answers = np.array(answers, dtype=float)
    experts, items, _ = answers.shape
    return Panel(
        tuple(f"E{e + 1}" for e in range(experts)),
        tuple(f"I{i + 1}" for i in range(items)),
        np.array(levels),
        answers,
        np.array(realisations, dtype=float),
        np.full(items, log),
        np.full(items, lower, dtype=float),
        np.full(items, upper, dtype=float),
        np.full(experts, weights, dtype=float),
    )


def generate_panel(
    seed, experts=5, seeds=6, targets=2, levels=THREE_LEVELS, gaps=0.0, whole=False, alike=False
):
    """Experts of differing skill. With `whole`, answers often equal each other and the truth."""
    rng = np.random.default_rng(seed)
    items = seeds + targets
    realisations = rng.normal(0, 2, items)
    noise, width = np.ones((2, experts, 1)) if alike else rng.uniform(0.4, 2, (2, experts, 1))
    centre = realisations + noise * rng.normal(size=(experts, items))
    width = width * rng.uniform(0.5, 1.5, (experts, items))
    answers = centre[:, :, None] + width[:, :, None] * ndtri(levels)
    if whole:
        answers, realisations = (
            answers.round() + np.arange(len(levels)) - len(levels) // 2,
            realisations.round(),
        )
    log = rng.random(items) < 0.3
    answers[:, log], realisations[log] = 2.0 ** answers[:, log], 2.0 ** realisations[log]
    # Some bounds have an answer on them, and some only cut the range.
    bounded = rng.random((2, items)) < 0.25
    margin = rng.choice([0, 0.01], items) * np.ptp(answers, axis=(0, 2))
    lower = np.where(
        bounded[0], np.minimum(answers.min(axis=(0, 2)), realisations) - margin, -np.inf
    )
    upper = np.where(
        bounded[1], np.maximum(answers.max(axis=(0, 2)), realisations) + margin, np.inf
    )
    missing = rng.random((experts, items)) < gaps
    missing[0, 0] = False
    answers[missing] = np.nan
    realisations[seeds:] = np.nan
    weights = np.append(1.0, rng.integers(0, 3, experts - 1))
    return make_panel(answers, realisations, levels, log, lower, upper, weights)


def add_protocol_features(panel, has_limits, has_mixed_levels):
    """Add plausible limits to most answers, and remove levels from some items."""
    rng = np.random.default_rng(panel.answers.size)
    if has_mixed_levels and len(panel.levels) > 3:
        answers = panel.answers.copy()
        answers[:, rng.random(len(panel.items)) < 0.3, 1] = np.nan
        answers[:, ~panel.seeds & (rng.random(len(panel.items)) < 0.5), 0] = np.nan
        panel = replace(panel, answers=answers)
    if not has_limits:
        return panel
    outer = np.stack([np.fmin.reduce(panel.answers, 2), np.fmax.reduce(panel.answers, 2)], axis=2)
    offsets = rng.uniform(0.05, 1, outer.shape) * [-1, 1]
    limits = np.where(panel.log[:, None], outer * np.exp(offsets), outer + offsets)
    limits = limits.clip(panel.lower[:, None], panel.upper[:, None])
    limits[(limits == outer) | (rng.random(outer.shape) < 0.2)] = np.nan
    limits[panel.log[:, None] & (limits <= 0)] = np.nan
    return replace(panel, limits=limits)


def make_protocol_strategy(**sizes):
    return st.builds(
        add_protocol_features, make_panel_strategy(**sizes), st.booleans(), st.booleans()
    )


def make_panel_strategy(experts=(1, 6), seeds=(1, 7)):
    return st.builds(
        generate_panel,
        st.integers(0, 10**6),
        st.integers(*experts),
        st.integers(*seeds),
        st.integers(0, 2),
        st.sampled_from([THREE_LEVELS, FIVE_LEVELS, (0.1, 0.9), (0.2, 0.4, 0.6, 0.99)]),
        st.sampled_from([0, 0.15, 0.5]),
        st.booleans(),
    )


def to_tables(panel):
    """The Answers, Items and Experts tables of a panel, as a spreadsheet would pass them."""

    def to_cell(value):
        return float(value) if np.isfinite(value) else None

    answers = [["expert", "item", *(f"{100 * level:g}%" for level in panel.levels)]]
    for e, i in np.argwhere(panel.answered):
        answers.append([panel.experts[e], panel.items[i], *panel.answers[e, i].tolist()])
    items = [["item", "realisation", "scale", "min", "max"]]
    for i, name in enumerate(panel.items):
        scale = "log" if panel.log[i] else "uni"
        items.append(
            [
                name,
                to_cell(panel.realisations[i]),
                scale,
                to_cell(panel.lower[i]),
                to_cell(panel.upper[i]),
            ]
        )
    weights = zip(panel.experts, panel.user_weights, strict=True)
    return answers, items, [["expert", "weight"], *([name, to_cell(w)] for name, w in weights)]


@cache
def read_delft_study(directory, name):
    (path,) = (p for p in (directory / "delft").glob(f"{name}.*") if p.suffix.lower() == ".dtt")
    return sejxl.read(path)


def read_delft_panel(directory, name):
    return read_panel(read_delft_study(directory, name))
