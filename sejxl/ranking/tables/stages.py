"""Group validated marks into reviews, and the reviews into ordered stages."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from sejxl.core.arrays import Bools, Ints
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_count, format_list
from sejxl.io.cells import split_words
from sejxl.io.grid import is_blank
from sejxl.ranking.numerics.marks import Marks
from sejxl.ranking.numerics.review import Stage
from sejxl.ranking.tables.criteria import Criteria
from sejxl.ranking.tables.grids import is_grid
from sejxl.ranking.tables.headers import STAGE_ORDER
from sejxl.ranking.tables.marks import MarkRows


def read_stages(
    rows: MarkRows, criteria: Criteria, proposals: Ints, reviewers: Ints, is_used: Bools
) -> dict[str, Stage]:
    """`proposals` and `reviewers` give each row's indices in the review."""
    pairs, stage_codes = proposals * (reviewers.max() + 1) + reviewers, rows.get_codes("stage")
    sources = _find_complete_reviews(
        rows, criteria, pairs * (stage_codes.max() + 2) + stage_codes, is_used
    )
    rows.problems.raise_errors()
    if not len(sources):
        raise InputError.from_location(rows.table.source, "there are no marks yet.")
    names = rows.ids["stage"].names if "stage" in rows.ids else ("",)
    stages, stage_pairs = {}, {}
    for code in np.unique(stage_codes[sources[:, 0]]).tolist():
        own = sources[stage_codes[sources[:, 0]] == code]
        by_criterion = {
            name: Marks.from_indices(
                proposals[own[:, 0]], reviewers[own[:, 0]], rows.values[column]
            )
            for name, column in zip(criteria.codes, own.T, strict=True)
        }
        overall = next(iter(by_criterion.values()))
        if len(by_criterion) > 1:
            weighted = [by_criterion[name].value * x for name, x in criteria.weights.items()]
            overall = replace(overall, value=np.sum(weighted, axis=0))
        stages[names[code]] = Stage(
            overall, dict.fromkeys(criteria.thresholds, overall) | by_criterion
        )
        stage_pairs[names[code]] = pairs[own[:, 0]]
    return {name: stages[name] for name in _order_stages(stage_pairs, rows.table.source)}


def _find_complete_reviews(rows: MarkRows, criteria: Criteria, keys: Ints, is_used: Bools) -> Ints:
    """Return the row of each review's mark for each criterion. `keys` identifies the reviews."""
    slots = np.full(rows.get_codes("criterion").max() + 2, -1)
    slots[list(criteria.codes.values())] = np.arange(len(criteria.codes))
    slots = slots[rows.get_codes("criterion")]
    reviews, distinct = pd.factorize(keys)
    is_empty = is_used & (slots >= 0) & np.isnan(rows.values)
    has_mark = is_used & (slots >= 0) & ~is_empty
    marked = np.flatnonzero(has_mark)[::-1]
    sources = np.full((len(distinct), len(criteria.codes)), -1)
    sources[reviews[marked], slots[marked]] = marked
    first_rows = sources[reviews, slots]
    rows.report_rows(
        has_mark & (first_rows != np.arange(len(keys))),
        lambda row: (
            f"this mark repeats the one in {rows.table.locate_cell(first_rows[row], 'mark')}. "
            "Keep one, or tell them apart with a column stage or criterion."
        ),
    )
    last_rows, is_complete = sources.max(axis=1), sources.min(axis=1) >= 0
    is_partial = (last_rows >= 0) & ~is_complete
    # A missing mark is reported at its empty cell, if it has one.
    is_gap = is_empty & is_partial[reviews] & (first_rows < 0)
    is_declined = np.zeros_like(is_gap)
    is_declined[is_gap] = [
        not is_blank(rows.table["mark"][row]) for row in np.flatnonzero(is_gap).tolist()
    ]
    is_partial[reviews[is_gap]] = False
    is_gap[last_rows[is_partial]] = True

    def list_missing(row: int) -> str:
        return format_list(np.array(list(criteria.codes))[sources[reviews[row]] < 0])

    if rows.problems.has_errors:  # an invalid mark also looks missing
        is_empty = is_gap = is_declined = is_gap & False
    rows.report_rows(
        is_declined,
        lambda x: f"this review is left out: it has no mark for {list_missing(x)}.",
        warn=True,
    )
    rows.report_rows(
        is_gap & ~np.isin(reviews, reviews[is_declined]),
        lambda x: (
            f"this review has no mark for {list_missing(x)}. Enter one, or n/a to leave the review "
            "out."
        ),
    )
    is_awaited = is_empty & (last_rows[reviews] < 0)
    if is_awaited.any() and not is_grid(rows.table):
        count = format_count(len(np.unique(reviews[is_awaited])), "review")
        rows.warn_once(is_awaited, f"there is no mark here. Left out for this: {count}.")
    return sources[is_complete]


def _order_stages(pairs: Mapping[str, Ints], source: str) -> list[str]:
    """Order by words such as before and after, then by number, then by most reviews."""

    def get_position(name: str) -> tuple[int, list[int]]:
        orders = [STAGE_ORDER[word] for word in split_words(name) & STAGE_ORDER.keys()]
        return min(orders, default=0), [int(x) for x in re.findall(r"\d{1,9}", name)]

    names = sorted(pairs, key=lambda name: (get_position(name), -len(pairs[name])))
    for earlier, later in pairwise(names):
        if (
            get_position(earlier) == get_position(later)
            and not np.isin(pairs[later], pairs[earlier]).all()
        ):
            raise InputError.from_location(
                source,
                f"the order of the stages {earlier} and {later} is not certain, and marks are "
                "carried "
                f'forward from one to the next. Number them, as in "1 {earlier}" and "2 {later}".',
            )
    return names
