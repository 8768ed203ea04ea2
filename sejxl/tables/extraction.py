"""Extract the table under a header, and log every row and column that is left out."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby, islice
from operator import itemgetter

import numpy as np
from xlsxwriter.utility import xl_col_to_name

from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, is_label, normalise_word, parse_boolean, to_text
from sejxl.io.grid import Grid, is_blank
from sejxl.tables.context import ReadContext
from sejxl.tables.headers import Header
from sejxl.tables.ids import normalise_id
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.model import Columns, Table
from sejxl.tables.numbers import is_number, read_numbers
from sejxl.tables.summaries import describe_doubtful_summary, is_derived, is_summary_label


def extract_table(
    header: Header, context: ReadContext, summary_columns: Collection[str] | None = None
) -> Table:
    """Read the rows under `header` into the columns of `header.columns`.

    Left out are titles, blank rows, repeated headers, footnotes, rows whose id is mapped to
    ignore, and rows that summarise others. The label of a summary is looked for in
    `summary_columns`: by default all id columns.
    """
    header.reject_rivals()
    grid, first_row = header.grid, header.row + 1
    body = grid.rows[first_row:]
    transposed = _transpose_rows(body, len(header.labels))
    cells = {
        name: _join_columns([transposed[index] for index in indices])
        for name, indices in sorted(header.columns.items(), key=lambda column: column[1])
    }
    extras = _log_columns(header, transposed, context)
    _log_overflow(header, context)
    _log_rows(
        grid,
        (i for i in range(header.row) if not all(map(is_blank, grid.rows[i]))),
        "above the header",
        context,
    )

    first_index = min(map(min, header.columns.values()))
    table = Table(
        grid.name,
        cells,
        lambda row, name: grid.locate_cell(
            first_row + row, header.columns.get(name, (first_index,))[0]
        ),
        context,
        extras,
        grid.separator,
        range(len(body)),
    )
    id_names = [name for name in cells if name in header.specs and header.specs[name].holds == "id"]
    dropped = _find_structural_rows(header, table)
    dropped |= _find_footnotes(header, table, dropped)
    dropped |= _find_labelled_rows(header, table, id_names, summary_columns, dropped)
    for rule in dict.fromkeys(filter(None, dropped.values())):
        _log_rows(grid, (first_row + row for row in dropped if dropped[row] == rule), rule, context)
    return (
        table.select_rows([x for x in range(len(body)) if x not in dropped]) if dropped else table
    )


def _transpose_rows(rows: Sequence[Sequence[object]], width: int) -> list[Sequence[object]]:
    if min(map(len, rows), default=width) < width:
        rows = [[*row, *[None] * (width - len(row))] for row in rows]
    if 0 < len(rows) < 5000:  # zip is faster here, but four times slower on a million rows
        return list(islice(zip(*rows, strict=False), width))
    return [tuple(map(itemgetter(index), rows)) for index in range(width)]


def _join_columns(columns: Sequence[Sequence[object]]) -> Sequence[object]:
    if len(columns) == 1:
        return columns[0]
    return [" ".join(filter(None, map(normalise_id, row))) for row in zip(*columns, strict=True)]


def _log_columns(
    header: Header, transposed: Sequence[Sequence[object]], context: ReadContext
) -> Columns:
    """Log each column, and return the unused ones that have a header and data."""
    grid, extras = header.grid, {}
    meanings = {index: name for name, indices in header.columns.items() for index in indices}
    for index, cells in enumerate(transposed):
        text = normalise_id(header.get_text(index))
        subject = f"column {text or xl_col_to_name(grid.left + index)}"
        if index in meanings:
            context.log_used(
                grid, subject, meanings[index] if meanings[index] in header.specs else "values"
            )
        elif not all(map(is_blank, cells)):
            is_ignored = context.is_ignored(text)
            rule = "no column of this table has that header" if text else "it has no header"
            context.log_unused(grid, subject, "mapped to ignore" if is_ignored else rule)
            if text:
                extras[text if text not in extras else f"{text} ({index + 1})"] = cells
            if not is_ignored:
                _warn_of_unused_column(header, index, context.problems)
    return extras


def _warn_of_unused_column(header: Header, index: int, problems: Problems) -> None:
    sample, text = header.sample_column(index), header.get_text(index)
    if is_blank(text):
        is_index = index == 0  # as pandas and R write it
        if not is_index and len(sample) > 1 and all(map(is_number, sample)):
            problems.add_warning(
                header.locate_column(index), "these numbers have no header, and are not used."
            )
    elif (
        sample
        and all(parse_boolean(x) is not None for x in sample)
        and set(map(to_text, sample)) != {"1"}
    ):
        problems.add_warning(
            header.locate_column(index),
            f"the column {format_cell(text)} holds yes and no, but is not used. If it selects "
            f"rows, map it to the column that it stands for; otherwise add "
            f"{describe_mapping({text: IGNORE})}.",
        )


def _log_overflow(header: Header, context: ReadContext) -> None:
    """Log the cells to the right of the header."""
    grid, width = header.grid, len(header.labels)
    if max(map(len, grid.rows)) <= width:
        return
    indices = set()
    for row_index, row in enumerate(grid.rows[header.row + 1 :], header.row + 1):
        if grid.separator == "," and len(row) > width and to_text(row[width]).isdigit():
            raise InputError.from_location(
                grid.locate_cell(row_index, width),
                "this row has more values than the header has columns. A comma in a number "
                "splits it in two: put such numbers in quotes, or separate with semicolons.",
            )
        indices |= {index for index in range(width, len(row)) if not is_blank(row[index])}
    for index in sorted(indices):
        context.log_unused(grid, f"column {xl_col_to_name(grid.left + index)}", "it has no header")
        _warn_of_unused_column(header, index, context.problems)


def _log_rows(grid: Grid, rows: Iterable[int], rule: str, context: ReadContext) -> None:
    numbers = sorted(grid.top + row + 1 for row in rows)
    runs = [[x for _, x in run] for _, run in groupby(enumerate(numbers), lambda x: x[1] - x[0])]
    if runs:
        spans = format_list(f"{x[0]} to {x[-1]}" if len(x) > 1 else x[0] for x in runs)
        context.log_unused(grid, f"row{'s' * (len(numbers) > 1)} {spans}", rule)


def _find_structural_rows(header: Header, table: Table) -> dict[int, str]:
    """Find blank rows and repeated headers, each with its rule for the log."""
    first_name = next(iter(table.cells))
    texts = {name: header.get_text(indices[0]) for name, indices in header.columns.items()}
    title, values = to_text(texts[first_name]).casefold(), set(table[first_name])
    blanks = set(filter(is_blank, values))
    titles = {x for x in values - blanks if isinstance(x, str) and x.strip().casefold() == title}
    dropped = {}
    for row, value in enumerate(table[first_name] if blanks or titles else ()):
        if value not in blanks and value not in titles:
            continue
        filled = {name: x for name, cells in table.cells.items() if not is_blank(x := cells[row])}
        differing = [x for x in filled if normalise_word(filled[x]) != normalise_word(texts[x])]
        if not filled:
            is_empty = all(map(is_blank, header.grid.rows[header.row + 1 + row]))
            dropped[row] = "" if is_empty else "blank in every column that is used"
        elif value in blanks:
            continue
        elif not differing and (len(filled) > 1 or len(texts) == 1):
            dropped[row] = "a repeated header"
        elif (
            differing
            and (len(filled) - len(differing) > 1 or not any(map(is_number, filled.values())))
            and len(filled) > 2
        ):
            raise InputError.from_location(
                table.locate_cell(row, differing[0]),
                f"this second header has {format_cell(filled[differing[0]])} where the first has "
                f"{format_cell(texts[differing[0]])}. One table has one set of columns.",
            )
    return dropped


def _find_footnotes(header: Header, table: Table, dropped: Collection[int]) -> dict[int, str]:
    """Find the last rows that follow a blank row and start like "Source:", or are a sentence."""
    rows = header.grid.rows[header.row + 1 :]

    def is_note(row: int) -> bool:
        cells = [cell for cell in rows[row] if not is_blank(cell)]
        return bool(cells) and (
            is_label(cells[0]) or (len(cells) == 1 and " " in to_text(cells[0]))
        )

    first_row = next((row for row in range(len(table)) if row not in dropped), None)
    # Where data rows look like notes, the rows after a gap are more data.
    if first_row is None or is_note(first_row):
        return {}
    notes: dict[int, str] = {}
    pending: list[int] = []
    for row in reversed(range(len(table))):
        if row in dropped:
            notes |= dict.fromkeys(pending, "a note under the table")
        elif is_note(row):
            pending.append(row)
        else:
            break
    return notes


def _find_labelled_rows(
    header: Header,
    table: Table,
    id_names: Sequence[str],
    summary_columns: Collection[str] | None,
    dropped: Collection[int],
) -> dict[int, str]:
    """Find the rows whose id is mapped to ignore, and those that summarise the others."""
    context = table.context
    ignored: dict[int, str] = {}
    summaries: dict[int, str] = {}
    for name in id_names:
        is_searched = summary_columns is None or name in summary_columns
        labels = set(table[name] if is_searched or context.mapping else ())
        ignored_labels = set(filter(context.is_ignored, labels)) if context.mapping else set()
        summary_labels = {
            x for x in labels if is_searched and is_summary_label(x) and not context.get_meaning(x)
        }
        for row, cell in enumerate(table[name] if ignored_labels or summary_labels else ()):
            if cell in ignored_labels:
                ignored[row] = "mapped to ignore"
            elif cell in summary_labels and row not in dropped:
                summaries.setdefault(row, name)
    value_names = [
        x for x in table.cells if x not in header.specs or header.specs[x].holds == "value"
    ]
    summaries = {row: name for row, name in summaries.items() if row not in ignored}
    if not summaries or not value_names:
        return ignored

    values = read_numbers([table[name] for name in value_names], table.separator).values
    is_data = np.ones(len(table), bool)
    is_data[[*dropped, *ignored, *summaries]] = False
    ids = {name: table.read_ids(name, Problems(), forward_fill=True).codes for name in id_names}
    labelled_rows: dict[tuple[str, str], list[int]] = {}
    for row, name in summaries.items():
        if not np.isnan(values[row]).all():
            labelled_rows.setdefault((name, normalise_word(table[name][row])), []).append(row)

    def is_summary(row: int, name: str) -> bool:
        """Compare with the rows that share its other ids, or with all if it names none."""
        others = [other for other in id_names if other != name and ids[other][row] >= 0]
        peers = np.logical_and.reduce([is_data, *(ids[x] == ids[x][row] for x in others)])
        is_unnamed = all(is_blank(table[other][row]) for other in others)
        masks = (peers, is_data) if is_unnamed else (peers,)
        return any(is_derived(table[name][row], values[row], values[mask]) for mask in masks)

    for (name, _), rows in labelled_rows.items():
        label = table[name][rows[0]]
        mismatch = next((row for row in rows if not is_summary(row, name)), None)
        if mismatch is None:
            ignored |= dict.fromkeys(rows, f"{to_text(label)} of the other rows")
        elif is_summary_label(label, include_weak=False):
            raise InputError.from_location(
                table.locate_cell(mismatch, name), describe_doubtful_summary(label, "row", name)
            )
    return ignored
