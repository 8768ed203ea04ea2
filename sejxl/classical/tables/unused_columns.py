"""Reject an unused column whose contents show it to be a realisation, a scale or a bound."""

from collections.abc import Sequence

import numpy as np

from sejxl.classical.tables.fields import parse_field
from sejxl.classical.tables.rosters import SCALE_WORDS
from sejxl.classical.tables.rows import AnswerRows
from sejxl.core.arrays import Floats, Ints
from sejxl.core.errors import Problems
from sejxl.io.cells import format_cell, normalise_word
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.numbers import read_numbers


def reject_unused_facts(rows: AnswerRows, problems: Problems) -> None:
    tables = [(rows.table, rows.items)]
    roster = rows.item_roster
    if not rows.table.extras and not (roster and roster.table.extras):
        return
    if roster:
        indices = np.append(roster.ids.find_indices(rows.facts.names), -1)
        tables.append((roster.table, indices[roster.ids.codes]))
    absent = {
        x for x in ("realisation", "scale", "min", "max") if not any(x in y for y, _ in tables)
    }
    # Any column of small numbers could be a min, unless its header or the max says that it is.
    unpaired = {"min", "max"} if {"min", "max"} <= absent else set()
    for table, items in tables:
        for header, cells in table.extras.items():
            names = absent if isinstance(parse_field(header), str) else absent - unpaired
            if not table.context.is_ignored(header) and (
                name := _classify_column(rows, items, cells, names)
            ):
                problems.add_error(
                    table.source,
                    f"the column {format_cell(header)} looks like each item's {name}. If it is, "
                    f"add {describe_mapping({header: name})}. Otherwise add "
                    f"{describe_mapping({header: IGNORE})}.",
                )


def _classify_column(
    rows: AnswerRows, items: Ints, cells: Sequence[object], absent: set[str]
) -> str:
    distinct = set(cells)
    if not absent or len(distinct) > len(rows.facts.names) + 1:
        return ""
    words = set(map(normalise_word, distinct)) - {""}
    if "scale" in absent and "log" in words and words <= SCALE_WORDS:
        return "scale"
    numbers = read_numbers([cells], rows.table.separator)
    low, high = _compute_item_ranges(rows, items, numbers.values)
    mask = ~np.isnan(low)
    if numbers.faults or not mask.any() or (low != high)[mask].any():
        return ""
    quantities = [name for name in rows.columns if name != "confidence"]
    lowest, highest = (
        x[mask] for x in _compute_item_ranges(rows, rows.items, rows.get_values(quantities))
    )
    values = low[mask]
    is_counter = set(values.tolist()) <= set(range(len(low) + 1)) and len(set(values.tolist())) in (
        1,
        len(low),
    )
    fits = {
        "realisation": not is_counter and ((lowest <= values) & (values <= highest)).mean() >= 0.6,
        "min": items is not rows.items and (values <= lowest).all(),
        "max": items is not rows.items and (values >= highest).all(),
    }
    return next((name for name, fit in fits.items() if fit and name in absent), "")


def _compute_item_ranges(rows: AnswerRows, items: Ints, values: Floats) -> tuple[Floats, Floats]:
    low, high = np.full((2, len(rows.facts.names) + 1), np.nan)
    np.fmin.at(low, items, np.fmin.reduce(values, axis=1))
    np.fmax.at(high, items, np.fmax.reduce(values, axis=1))
    return low[:-1], high[:-1]
