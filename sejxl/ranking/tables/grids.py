"""Grids: proposals down the side and reviewers across the top, or the reverse."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.core.errors import InputError, Problem, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word, split_words, to_text
from sejxl.io.grid import Grid, is_blank
from sejxl.ranking.tables import columns, headers
from sejxl.tables.context import ReadContext
from sejxl.tables.extraction import extract_table
from sejxl.tables.headers import SAMPLE_SIZE, ColumnSpecs, Header, iter_headers
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.model import Table
from sejxl.tables.numbers import read_numbers
from sejxl.tables.summaries import is_derived, is_summary_label

_NUMBERED_IDS = {
    "proposal": re.compile(rf"(?:p|{'|'.join(headers.PROPOSAL_NOUNS)})\d+"),
    "reviewer": re.compile(rf"(?:r|{'|'.join(headers.REVIEWER_NOUNS)})\d+"),
}
MARK_SLOT = re.compile(
    rf"(?:reviewer|review)?(?:{'|'.join(headers.MARK_WORDS)}|review)\d|\d(?:st|nd|rd|th)\D*|reviewer\d\D+"
)
_REVIEWER_SLOT = re.compile(rf"(?:{'|'.join(headers.REVIEWER_NOUNS)})?(\d\d?)")
_FORM_ROW = re.compile(r"([^[]+) \[([^%]+)\]")
_OTHER_AXIS = {"proposal": "reviewer", "reviewer": "proposal"}
GRID_LAYOUT = "a grid"


def match_blank_corner(grid: Grid, specs: ColumnSpecs, context: ReadContext) -> Header | None:
    """Match a grid whose ids, such as P1 and R1, show which axis has the proposals."""
    candidates = (x for x in iter_headers(grid, specs, context) if len(x.free_indices) > 1)
    header = next(candidates, None)
    if header is None or header.columns or (corner := header.free_indices[0] - 1) < 0:
        return None
    top, side = [header.labels[x] for x in header.free_indices], header.sample_column(corner)
    names = {
        name if ids is side else _OTHER_AXIS[name]
        for name, pattern in _NUMBERED_IDS.items()
        for ids in (top, side)
        if 2 * sum(bool(pattern.fullmatch(normalise_word(x))) for x in ids) > len(ids)
    }
    return header.with_columns({names.pop(): corner}) if len(names) == 1 else None


def list_grid_columns(header: Header) -> list[int]:
    """Return the columns that may belong to the axis across the top."""
    indices = sorted([*header.free_indices, *columns.get_matched_indices(header, "mark")])
    if not indices:
        return []
    # Values under a blank header are reported, not dropped.
    span = range(indices[0], min(indices[-1] + 2, len(header.labels)))
    unnamed = [x for x in span if is_blank(header.get_text(x))]
    return sorted([*indices, *(x for x in unnamed if columns.is_mark_column(header, x))])


def read_grid(header: Header, context: ReadContext, value_name: str = "mark") -> Table:
    """Convert a grid to a list of its filled cells."""
    side = "proposal" if "proposal" in header else "reviewer"
    indices = list_grid_columns(header)
    if value_name == "mark":
        indices = _drop_text_columns(header, indices)
        if problem := find_two_row_header(header, indices):
            raise InputError([problem])
        indices = _select_mark_columns(header, indices, side, context)
    if not indices:
        raise InputError.from_location(header.locate_column(), "there are no marks yet.")
    names = {f"column {index}": index for index in indices}
    header = columns.rename_conflict_column(header).with_columns(
        names, drop=["mark", *(headers.PROPOSAL_ATTRIBUTES if side == "reviewer" else ())]
    )
    texts = [header.get_text(index) for index in indices]
    labels = parse_form_rows(texts) or texts
    wide = columns.fill_ids(extract_table(header, context, [side]), header)
    wide = _drop_last_note(wide, header, side)
    return columns.unpivot_values(wide, list(names), value_name, {_OTHER_AXIS[side]: labels}, True)


def find_two_row_header(header: Header, indices: Sequence[int]) -> Problem | None:
    texts = {header.get_text(index) for index in indices}
    if "proposal" in header and header.row and 1 < len(texts) <= len(indices) / 2:
        message = (
            "these headers repeat under the names in the row above. Marks needs one header row: "
            "proposal, reviewer and a column for each criterion, with a row for each review."
        )
        return Problem("error", header.locate_column(indices[0]), message)
    return None


def parse_form_rows(texts: Sequence[object]) -> list[object]:
    """Return the ids in a form's headers "Question [ID]", if they are all of one question."""
    matches = [match for text in texts if (match := _FORM_ROW.fullmatch(to_text(text)))]
    is_one_question = 1 < len(matches) == len(texts) and len({x[1] for x in matches}) == 1
    return [match[2] for match in matches] if is_one_question else []


def _drop_last_note(wide: Table, header: Header, side: str) -> Table:
    """Drop last rows that have nothing but a text, too long or too plain to be an id."""
    texts, end = wide.read_texts(side), len(wide)
    while end and all(is_blank(x[end - 1]) for name, x in wide.cells.items() if name != side):
        end -= 1
    limit = 2 * max(map(len, texts[:end]), default=99) + 2 if end < len(wide) else 0
    notes = [
        x for x in range(end, len(wide)) if len(texts[x]) > limit or not normalise_word(texts[x])
    ]
    for row in notes:
        wide.context.log_unused(
            header.grid, f"row {format_cell(texts[row])}", "a note under the table"
        )
    return wide.select_rows(sorted({*range(len(wide))} - {*notes})) if notes else wide


def _drop_text_columns(header: Header, indices: Sequence[int]) -> list[int]:
    """Drop columns of names and remarks. Text that may be a grade stays, for the validator."""
    rows = header.grid.rows[header.row + 1 :]

    def iter_cells(index: int) -> Iterator[object]:
        return (x for row in rows if index < len(row) and (x := row[index]) is not None)

    if all(columns.is_numeric_mark(next(iter_cells(index), 0)) for index in indices):
        return list(indices)
    values = {index: {x for x in set(iter_cells(index)) if not is_blank(x)} for index in indices}
    kept = {x for x, each in values.items() if not each or any(map(columns.is_mark_entry, each))}
    vocabulary = set().union(*(values[index] for index in kept))
    if not any(map(columns.is_numeric_mark, vocabulary)):
        return [x for x in values if 2 * sum(len(str(y)) > 15 for y in values[x]) <= len(values[x])]
    return [
        index
        for index in values
        if index in kept or 2 * len(values[index] & vocabulary) >= len(values[index]) > 1
    ]


def _select_mark_columns(
    header: Header, indices: Sequence[int], side: str, context: ReadContext
) -> list[int]:
    """Leave out the columns that certainly hold no marks, and reject those that may not."""
    rows = [
        row
        for row in header.grid.rows[header.row + 1 : header.row + 1 + SAMPLE_SIZE]
        if not any(is_summary_label(cell) for cell in row[: header.columns[side][0] + 1])
    ]
    if not rows or not indices:
        return list(indices)
    sample = [[row[index] if index < len(row) else None for row in rows] for index in indices]
    values = dict(zip(indices, read_numbers(sample, header.grid.separator).values.T, strict=True))
    confirmed = [x for x in indices if context.get_meaning(header.get_text(x)) == "mark"]
    indices = [x for x in indices if x in confirmed or not _is_counter(header, x, side, values[x])]
    unconfirmed = [index for index in indices if index not in confirmed]
    if side == "proposal":
        _reject_slots(header, {index: values[index] for index in unconfirmed}, context.problems)

    labels = {index: header.labels[index] for index in indices}
    if all(columns.strip_mark_words(x) != to_text(x) for x in labels.values()):  # "Ann's score"
        labels = {index: columns.strip_mark_words(x) or x for index, x in labels.items()}
    named = [x for x in unconfirmed if _is_attribute(labels[x], side) or _is_statistic(labels[x])]
    plain = [x for x in indices if x not in named and not np.isnan(values[x]).all()]
    usual_max = np.median([np.nanmax(values[index]) for index in plain] or [0])
    oversized = [
        x for x in plain if 0 < usual_max < min(np.nanmin(values[x]), np.nanmax(values[x]) / 3)
    ]
    last = plain[-1:] if len(plain) > 2 else []
    problems, dropped = Problems(), set()
    for index in sorted({*named, *oversized, *last} - {*confirmed}):
        others = np.array([values[x] for x in plain if x != index and x not in dropped])
        arguments = values[index], others.reshape(-1, len(rows))
        is_name = normalise_word(labels[index]) in headers.NAME_LIKE_STATISTICS
        if _is_unused(labels[index], *arguments, is_last=index in last):
            dropped.add(index)
        elif (index in named and not is_name) or index in oversized or _is_rescaled(*arguments):
            problems.add_error(header.locate_column(index), _describe_doubt(header, index, side))
    problems.raise_errors()
    return [index for index in indices if index not in dropped]


def _is_statistic(label: object) -> bool:
    return is_summary_label(label) or normalise_word(label) in headers.NAME_LIKE_STATISTICS


def _is_unused(label: object, values: Floats, others: Floats, *, is_last: bool) -> bool:
    """Whether a column is certainly a summary of `others`, a rank, or an attribute."""
    words = split_words(label)
    if _is_statistic(label):
        return is_derived("count" if words == {"n"} else label, values, others)
    if words and words - {"of"} <= headers.ATTRIBUTE_WORDS:
        largest = np.fmax.reduce(others, axis=None, initial=0)
        return bool(
            np.isnan(values).all()
            or 0 < largest < min(np.nanmedian(values), np.nanmax(values) / 1.5)
        )
    if not is_last:
        return bool(words & headers.RANK_WORDS)
    # A last mean or sum, under a header in any language.
    is_finer = (values % (1 if len(values) > 5 else 0.5) > 0).any() and not (others % 1 > 0).any()
    statistics = ["mean"] * bool(is_finer) + ["sum"] * bool((values > 0).sum() > 2)
    return any(is_derived(name, values, others) for name in statistics)


def _is_attribute(label: object, side: str) -> bool:
    """A person's name has none of the words, but a title such as "Low cost homes" may have some."""
    words, known = split_words(label), {*headers.ATTRIBUTE_WORDS, *headers.RANK_WORDS}
    if words and words <= {*known, *headers.MARK_WORDS, "of", "call"}:
        return True
    return side == "proposal" and bool(words & (known | set(headers.MARK_WORDS[2:])))


def _is_counter(header: Header, index: int, side: str, values: Floats) -> bool:
    """Any two of these show it: a header like "No.", a position before the ids, and 1, 2, 3."""
    numbers = values[~np.isnan(values)]
    signs = (
        normalise_word(header.labels[index]) in headers.COUNTER_HEADERS,
        index < header.columns[side][0],
        len(numbers) > 1 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all()),
    )
    return sum(signs) > 1


def _is_rescaled(values: Floats, others: Floats) -> bool:
    """Whether a column is a linear function of the others, such as their weighted sum."""
    rows = ~np.isnan(values)
    filled = np.nan_to_num(others[:, rows])
    means = filled.sum(axis=0) / np.maximum((~np.isnan(others[:, rows])).sum(axis=0), 1)
    design = np.column_stack([np.ones_like(means), means, *filled[:20]])
    if (
        len(design) < design.shape[1] + 2
        or len(set(values[rows])) < 4
        or (filled == values[rows]).all(axis=1).any()
    ):
        return False
    return bool(
        np.abs(design @ np.linalg.lstsq(design, values[rows])[0] - values[rows]).max() < 0.06
    )


def _describe_doubt(header: Header, index: int, side: str) -> str:
    text, axis = header.get_text(index), _OTHER_AXIS[side]
    return (
        f"the column {format_cell(text)} may not be a {axis}, and its numbers do not follow from "
        f"the other columns. To leave it out, add {describe_mapping({text: IGNORE})}. If it holds "
        f"the marks of one {axis}, add {describe_mapping({text: 'mark'})}."
    )


def _reject_slots(header: Header, values: Mapping[int, Floats], problems: Problems) -> None:
    """Reject columns that may number each proposal's reviews, rather than name reviewers."""
    words = {index: normalise_word(header.labels[index]) for index in values}
    slots = [index for index, word in words.items() if MARK_SLOT.fullmatch(word)]
    if len(slots) < 2:
        numbers = {x: int(y[1]) for x in words if (y := _REVIEWER_SLOT.fullmatch(words[x]))}
        slots, is_filled = list(numbers), ~np.isnan([values[index] for index in numbers])
        # Slots are numbered from 0 or 1, and filled from the left.
        is_consecutive = [*numbers.values()] in ([*range(x, x + len(slots))] for x in (0, 1))
        if len(slots) < 2 or not is_consecutive or (is_filled[1:] > is_filled[:-1]).any():
            return
        if (is_filled == is_filled[0]).all() and not words[slots[0]].isdigit():
            message = "each numbered reviewer is read as one person, who marked every proposal."
            problems.add_warning(header.locate_column(slots[0]), message)
            return
    texts = [to_text(header.get_text(index)) for index in slots]
    anonymous, named = (
        describe_mapping(dict.fromkeys(texts, x)) for x in ("anonymous_mark", "mark")
    )
    raise InputError.from_location(
        header.locate_column(slots[0]),
        f"the headers {format_list(map(format_cell, texts))} number the marks, but do not say who "
        f"gave them. If the reviewers differ between proposals, add {anonymous}; no bias is then "
        f"corrected. If each column is one person, add {named}.",
    )


def is_grid(table: Table) -> bool:
    return any(entry.rule == f"Marks, {GRID_LAYOUT}" for entry in table.context.log)
