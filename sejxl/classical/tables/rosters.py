"""What Answers, Items and Experts have in common: id columns, and columns that switch rows off."""

from dataclasses import replace

import numpy as np

from sejxl.classical.tables.columns import (
    EXCLUDED_STATUSES,
    EXPERT_COLUMNS,
    INCLUDED_STATUSES,
    ITEM_COLUMNS,
    SCALES,
    SWITCH_WORDS,
)
from sejxl.classical.tables.fields import has_values
from sejxl.core.arrays import Bools
from sejxl.core.errors import Problems
from sejxl.io.cells import format_cell, normalise_word, parse_boolean, split_words
from sejxl.io.grid import Grid, is_blank
from sejxl.tables.context import ReadContext
from sejxl.tables.extraction import extract_table
from sejxl.tables.headers import ColumnSpecs, Header, iter_headers
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.model import Table
from sejxl.tables.summaries import is_summary_label

SCALE_WORDS = {normalise_word(x) for name, others in SCALES.items() for x in (name, *others)}
INCLUSION_COLUMNS = ("include", "exclude", "status")
_MAX_TITLE_GAP = 5
_NO_BOUND = {"min": {"-inf", "-Inf", "-∞", -np.inf}, "max": {"inf", "Inf", "∞", np.inf}}


def resolve_columns(header: Header) -> Header:
    """Apply the rules under which one column stands for another."""
    columns, rivals = dict(header.columns), dict(header.rivals)
    if "item" not in columns and "question" in columns:
        columns["item"] = columns.pop("question")
    word = normalise_word(header.labels[columns["expert"][0]]) if "expert" in columns else ""
    is_fallback = bool(word) and word in map(normalise_word, header.specs["expert"].fallbacks)
    first_name, last_name = (columns.pop(name, ()) for name in ("first_name", "last_name"))
    if last_name and (not word or (is_fallback and "name" not in header.specs)):
        first_name = first_name or (
            columns["expert"] if word == "name" else columns.pop("name", ())
        )
        if first_name or not word:
            columns["expert"] = (*first_name, *last_name)
            rivals.pop("expert", None)
    if "expert" not in columns and (name := columns.pop("name", first_name)):
        columns["expert"] = name
    # EXCALIBUR calls the scale the background measure.
    if "background" in columns and "scale" not in columns:
        words = set(map(normalise_word, header.sample_column(columns["background"][0])))
        if words & SCALE_WORDS:
            columns["scale"] = columns.pop("background")
    if "branch_of" not in columns:
        columns.pop("total", None)
    return header if columns == header.columns else replace(header, columns=columns, rivals=rivals)


def match_items(grid: Grid, context: ReadContext) -> Header | None:
    return _match_roster(grid, ITEM_COLUMNS, "item", context)


def match_experts(grid: Grid, context: ReadContext) -> Header | None:
    return _match_roster(grid, EXPERT_COLUMNS, "expert", context)


def _match_roster(grid: Grid, specs: ColumnSpecs, key: str, context: ReadContext) -> Header | None:
    """Find the header. One known word alone may be a title above it, or a value below it."""
    candidate, max_width = None, 0
    for header in map(resolve_columns, iter_headers(grid, specs, context)):
        width = sum(not is_blank(cell) for cell in grid.rows[header.row])
        is_widest = width > max_width or max_width == 1
        if len(header.columns) > 1 and key in header and (is_widest or not candidate):
            return header
        if key in header and is_widest:
            candidate = header
        elif candidate and header.row > candidate.row + _MAX_TITLE_GAP:
            break
        max_width = max(max_width, width)
    return candidate


def extract_roster(header: Header, context: ReadContext) -> Table:
    """A row called Total may be a summary, unless another table has that id too."""
    key = next(iter(header.specs))
    labels = {x for x in _collect_ids(header, key) if is_summary_label(x, include_weak=False)}
    for grid in context.study_grids if labels else ():
        if grid is not header.grid:
            texts = {cell for row in grid.rows for cell in row if isinstance(cell, str)}
            labels = {x for x in labels if not any(text.startswith(str(x)) for text in texts)}
    table = extract_table(header, context, [key] if labels else [])
    bounds = {
        x: [None if y in _NO_BOUND[x] else y for y in table[x]] for x in _NO_BOUND if x in table
    }
    return table.with_columns(bounds)


def extract_answers(header: Header, context: ReadContext) -> Table:
    """A row called Total may be a summary, unless Items or Experts lists that id."""
    if "expert" in header and not has_values(header, header.columns["expert"][0]):
        header = header.with_columns({}, drop=["expert"])  # the sheet's name can give it
    table, summary_columns = extract_table(header, context, ()), []
    for key, match in (("item", match_items), ("expert", match_experts)):
        labels = set(filter(is_summary_label, set(table[key])))
        for grid in context.study_grids if labels else ():
            roster = match(grid, context)
            if roster and not _has_answer_headers(roster, header):
                labels -= _collect_ids(roster, key)
        summary_columns += [key] * bool(labels)
    return extract_table(header, context, summary_columns) if summary_columns else table


def _has_answer_headers(roster: Header, answers: Header) -> bool:
    indices = (x[0] for name, x in answers.columns.items() if name not in roster.specs)
    return any(answers.labels[index] in roster.labels for index in indices)


def _collect_ids(header: Header, key: str) -> set[object]:
    index = header.columns[key][0]
    return {row[index] for row in header.grid.rows[header.row + 1 :] if index < len(row)}


def read_inclusion(table: Table, problems: Problems) -> Bools:
    """Return which rows are switched on; any of `INCLUSION_COLUMNS` can switch one off."""
    included = np.ones(len(table), bool)
    for name, default in (("include", True), ("exclude", False)):
        if name in table:
            # The words "excluded" and "eligible" mean the same under either header.
            cells = [
                _translate_status(cell, default) if isinstance(cell, str) else cell
                for cell in table[name]
            ]
            switches = table.with_columns({name: cells})
            problem_count = len(problems)
            mask = switches.read_booleans(name, problems, default=default) == default
            included &= mask | (len(problems) > problem_count)  # an invalid cell must hide no error
    for header, values in table.extras.items():
        if (
            split_words(header) & SWITCH_WORDS
            and not table.context.is_ignored(header)
            and {parse_boolean(x) for x in set(values) if not is_blank(x)} <= {True, False}
        ):
            include, exclude, ignore = (
                describe_mapping({header: x}) for x in ("include", "exclude", IGNORE)
            )
            problems.add_error(
                table.source,
                f"the column {format_cell(header)} seems to select rows. If yes keeps a row, add "
                f"{include}. If yes leaves it out, add {exclude}. Otherwise add {ignore}.",
            )
    if "status" in table:
        words = list(map(normalise_word, table["status"]))
        included &= np.array([word not in EXCLUDED_STATUSES for word in words], bool)
        for word in sorted(set(words) - EXCLUDED_STATUSES - INCLUDED_STATUSES):
            row = words.index(word)
            problems.add_warning(
                table.locate_cell(row, "status"),
                f"the status {format_cell(table['status'][row])} is not known, so such rows are "
                'included. To leave them out, write "excluded".',
            )
    return included


def _translate_status(cell: str, included: bool) -> object:
    word = normalise_word(cell)
    if word in ("", "yes", "no", "on", "off"):
        return cell
    return (
        not included
        if word in EXCLUDED_STATUSES
        else included
        if word in INCLUDED_STATUSES
        else cell
    )
