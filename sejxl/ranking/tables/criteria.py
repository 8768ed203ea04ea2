"""Validate the Criteria table against the criteria that have marks."""

from dataclasses import dataclass, field

import numpy as np

from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word, suggest_name
from sejxl.ranking.numerics.review import OVERALL
from sejxl.ranking.options import RankingOptions
from sejxl.ranking.tables.marks import MarkRows
from sejxl.ranking.tables.proposals import read_inclusion
from sejxl.tables.roster import Roster
from sejxl.tables.summaries import is_summary_label

OVERALL_NAMES = {OVERALL, "overallmark", "overallscore"}


@dataclass(frozen=True)
class Criteria:
    """The criteria that count: each one's code in Marks, and its share of the weight.

    `thresholds` may also have one for the overall mark, where that is no criterion of its own.
    """

    codes: dict[str, int]
    weights: dict[str, float]
    thresholds: dict[str, float] = field(default_factory=dict)


def read_criteria(roster: Roster | None, rows: MarkRows, options: RankingOptions) -> Criteria:
    marked = rows.ids["criterion"].names if "criterion" in rows.ids else (OVERALL,)
    criteria = Criteria({}, {})
    if roster:
        criteria = read_weights(roster, marked)
        _check_thresholds(roster, rows, options)
    if not criteria.codes:
        overall = [x for x in marked if normalise_word(x) in OVERALL_NAMES or len(marked) == 1]
        if not overall:
            raise InputError.from_location(
                rows.table.source,
                f"the marks are for the criteria {format_list(marked)}. Add a Criteria table with "
                "the weight of each, or call the one that ranks overall.",
            )
        name = overall[0]
        thresholds = dict.fromkeys(
            [name] * bool(roster), min(criteria.thresholds.values(), default=0)
        )
        criteria = Criteria({name: marked.index(name)}, {name: 1.0}, thresholds)
    if unused := [name for code, name in enumerate(marked) if code not in criteria.codes.values()]:
        rows.problems.add_warning(
            rows.table.source,
            f"the marks for {format_list(unused)} are not used: no Criteria table gives them a "
            "weight.",
        )
    return criteria


def read_weights(roster: Roster, marked: tuple[str, ...]) -> Criteria:
    table, errors = roster.table, Problems()
    values = table.read_numbers(["weight", "threshold"], errors)
    is_percent = table.parse_numbers(["weight"]).percent[:, 0]
    if is_percent.any() and (values[~is_percent, 0] > 1).any():
        location = table.locate_cell(int(is_percent.argmax()), "weight")
        errors.add_error(location, "this weight has a percent sign, and others have none.")
    values[~read_inclusion(table, errors)] = 0, np.nan
    errors.raise_errors()
    codes, weights, thresholds = {}, {}, {}
    positions = roster.ids.find_indices(marked).tolist()
    for name, row, code in zip(roster.ids.names, roster.rows.tolist(), positions, strict=True):
        weight, threshold = values[row].tolist()
        if not np.isnan(threshold):
            thresholds[name] = threshold
        if code < 0 and normalise_word(name) in OVERALL_NAMES and not weight > 0:
            continue
        if code < 0 and (weight != 0 or name in thresholds):
            message = f"no mark has the criterion {name}.{suggest_name(name, marked)}"
            if is_summary_label(name):
                message += " For a threshold on the weighted mean, write overall, without a weight."
            errors.add_error(table.locate_cell(row, "criterion"), message)
        elif np.isnan(weight) and len(positions) == 1:
            codes[name], weights[name] = code, 1.0
        elif not weight >= 0:
            message = f"{name} needs a weight of 0 or more; with 0, only its threshold counts."
            errors.add_error(table.locate_cell(row, "weight"), message)
        elif weight > 0 or name in thresholds:
            codes[name], weights[name] = code, weight
    errors.raise_errors()
    total = sum(weights.values())
    if not total and (weights or not thresholds):
        raise InputError.from_location(table.source, "no criterion has a weight above 0.")
    return Criteria(codes, {name: weight / total for name, weight in weights.items()}, thresholds)


def _check_thresholds(roster: Roster, rows: MarkRows, options: RankingOptions) -> None:
    """A threshold on another scale than the marks would pass or fail every proposal."""
    numbers = roster.table.parse_numbers(["threshold"])
    low = -np.inf if options.lowest_mark is None else options.lowest_mark
    high = np.inf if options.highest_mark is None else options.highest_mark
    is_invalid = (numbers.values < low) | (numbers.values > high)
    for row in np.flatnonzero(is_invalid | (numbers.percent & (rows.values > 1).any())).tolist():
        cell = format_cell(roster.table["threshold"][row])
        rows.problems.add_error(
            roster.table.locate_cell(row, "threshold"),
            f"a threshold must be a mark on the scale, not {cell}.",
        )
