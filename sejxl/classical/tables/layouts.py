"""The layouts of answers that have an item column: a row per answer, or a row per quantile."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from sejxl.classical import limits
from sejxl.classical.tables.columns import ANSWER_FIELDS, LIMITS, REALISATION
from sejxl.classical.tables.fields import (
    Field,
    is_count,
    is_numbering,
    is_symmetric,
    list_default_levels,
    parse_field,
    resolve_fields,
)
from sejxl.classical.tables.rosters import extract_answers, resolve_columns
from sejxl.core.errors import InputError, Problems
from sejxl.core.limits import check_limit
from sejxl.io.cells import format_cell, normalise_word
from sejxl.io.grid import is_blank
from sejxl.tables.context import ReadContext
from sejxl.tables.headers import Header
from sejxl.tables.levels import Level, format_level, to_probabilities
from sejxl.tables.mapping import describe_mapping
from sejxl.tables.model import Table

_ID_WORDS = {"expert", "expertid", "item", "itemid", "seed", "id"}
_QUARTILE_COUNT = 4
_REALISATION_LABELS = {normalise_word(name) for name in ("realisation", *REALISATION)}


def find_fields(header: Header, released: tuple[str, ...] = ()) -> tuple[Header, dict[int, Field]]:
    """Return the header without a table that stands beside it, and its answer columns."""
    if dropped := header.columns.keys() & {*ANSWER_FIELDS, *released}:
        header = header.with_columns({}, drop=dropped)
    header = resolve_columns(header)
    fields = {i: x for i in header.free_indices if (x := parse_field(header.labels[i]))}
    ids = [header.columns[name][0] for name in ("expert", "item") if name in header]
    if len(fields) > 1 and ids:
        end = _find_table_end(header, fields, max(*ids, sorted(fields)[1]))
        fields = {index: field for index, field in fields.items() if index < end}
        if beside := [name for name, indices in header.columns.items() if indices[0] >= end]:
            header = header.with_columns({}, drop=beside)
    levels = {index: x for index, x in fields.items() if isinstance(x, Level)}
    stated = [index for index, x in levels.items() if x.is_percent and not x.has_remark]
    numbers = {x.number for x in levels.values()}
    # Away from columns headed 5% and 95%, one headed Q1 or 12 is something else; P99 is not.
    for index, level in levels.items() if len(stated) > 1 else ():
        is_apart = not stated[0] < index < stated[-1] and 100 - level.number not in numbers
        if is_apart and is_count(level) and (level.is_bare or level.number <= _QUARTILE_COUNT):
            del fields[index]
    return header, fields


def _find_table_end(header: Header, fields: dict[int, Field], start: int) -> int:
    """Return the index of the first block after a blank header that has ids or repeats a field."""
    cells = header.grid.rows[header.row]
    for is_gap, run in groupby(range(start, len(cells)), lambda index: is_blank(cells[index])):
        if not is_gap and (block := list(run))[0] > start:
            earlier = [field for index, field in fields.items() if index < block[0]]
            if any(
                normalise_word(cells[x]) in _ID_WORDS or fields.get(x) in earlier for x in block
            ):
                return block[0]
    return len(cells)


def match_answer_rows(header: Header) -> Header | None:
    header, fields = find_fields(header, ("level", "value"))
    levels = [field for field in fields.values() if isinstance(field, Level)]
    if "item" not in header or is_numbering(levels):
        return None
    # Without an expert, bare numbers may be reviewers, and min and max an item's bounds.
    is_certain = ("confidence" in fields.values() and len(fields) > 2) or (
        any(x.is_percent or 0 < x.number < 1 for x in levels)
        or is_symmetric(to_probabilities(levels, allow_limits=True))
        or ("expert" in header and len(levels) > 1)
    )
    return header if is_certain and (len(fields) > 1 or "expert" in header) else None


def read_answer_rows(header: Header, context: ReadContext) -> Table:
    header, fields = find_fields(header)
    beside = [index for index in header.free_indices if index > max(fields)]
    ids = [x for x in beside if normalise_word(header.labels[x]) in _ID_WORDS]
    if ids and sum(bool(parse_field(header.labels[x])) for x in beside) > 1 and len(ids) > 1:
        message = "a second table of answers starts here. Put its rows under those of the first."
        raise InputError.from_location(header.locate_column(ids[0]), message)
    end = min(ids, default=len(header.labels))
    unused = [index for index in header.free_indices if index not in fields and index < end]
    header = header.with_columns(resolve_fields(header, fields, unused))
    return move_realisations(extract_answers(header, context))


def move_realisations(table: Table) -> Table:
    """Convert the rows of an expert called "realisation" to a row without answer per number."""
    context, experts = table.context, table["expert"]
    labels = {
        x
        for x in set(experts)
        if normalise_word(context.get_meaning(x) or x) in _REALISATION_LABELS
    }
    if not labels:
        return table
    names = [x for x in table.cells if x in (*ANSWER_FIELDS, "realisation") or x.endswith("%")]
    rows = [row for row, expert in enumerate(experts) if expert not in labels]
    cells = [
        (row, name)
        for row, expert in enumerate(experts)
        if expert in labels
        for name in names
        if not is_blank(table[name][row])
    ]
    moved, count = table.select_rows([*rows, *(row for row, _ in cells)]), len(rows)
    columns = {x: [*moved[x][:count], *[None] * len(cells)] for x in ("expert", *names)}
    columns["realisation"] = [*moved["realisation"][:count], *(table[x][row] for row, x in cells)]
    return replace(
        moved.with_columns(columns),
        locate_cell=lambda row, name: (
            moved.locate_cell(row, name) if row < count else table.locate_cell(*cells[row - count])
        ),
    )


def match_quantile_rows(header: Header) -> Header | None:
    header, fields = find_fields(header)
    is_complete = all(name in header for name in ("item", "level", "value"))
    return header if is_complete and not fields else None


def read_quantile_rows(header: Header, context: ReadContext) -> Table:
    """Gather the rows of each answer into one."""
    table = extract_answers(header, context)
    names = _resolve_level_cells(table)
    keys = [name for name in ("expert", "item", "round") if name in table]
    ids = [table.read_ids(name, Problems(), forward_fill=True) for name in keys]
    facts = [table[name] for name in table.cells if name not in (*keys, "level", "value")]
    first_rows: list[int] = []
    sources: list[dict[str, int]] = []  # for each new row, the source row of each column
    latest: dict[tuple[int, ...], int] = {}
    for row, key in enumerate(zip(*(each.codes.tolist() for each in ids), strict=True)):
        name, index = names.get(table["level"][row], ""), latest.get(key)
        is_new = index is None or name in sources[index]
        # A row that contradicts the first of its answer stays, for the validator to report.
        if is_new or any(
            x[row] != x[first_rows[latest[key]]] for x in facts if not is_blank(x[row])
        ):
            latest[key] = len(sources) if is_new else latest[key]
            first_rows.append(row)
            sources.append({})
        sources[latest[key]][name] = row
    filled = {
        name: [
            each.names[code] if code >= 0 else cell
            for code, cell in zip(each.codes, table[name], strict=True)
        ]
        for name, each in zip(keys, ids, strict=True)
    }
    gathered, values = table.with_columns(filled).select_rows(first_rows), table["value"]
    cells = {name: x for name, x in gathered.cells.items() if name not in ("level", "value")}
    for name in dict.fromkeys(names.values()):
        cells[name] = [values[rows[name]] if name in rows else None for rows in sources]

    def locate_cell(row: int, name: str) -> str:
        source = sources[row].get(name)
        return (
            gathered.locate_cell(row, name)
            if source is None
            else table.locate_cell(source, "value")
        )

    return replace(gathered, cells=cells, locate_cell=locate_cell)


def _resolve_level_cells(table: Table) -> dict[object, str]:
    """Return the canonical column for each distinct cell of the level column."""
    cells = table["level"]
    fields = {x: parse_field(table.context.get_meaning(x) or x) for x in dict.fromkeys(cells)}
    levels = {cell: field for cell, field in fields.items() if isinstance(field, Level)}
    check_limit(4 * limits.QUANTILES, len(fields), "different cells in the level column")
    unclear = (
        list(levels) if is_numbering(levels.values()) else [x for x in fields if not fields[x]]
    )
    for row, cell in enumerate(cells if unclear else ()):
        if cell in unclear and not is_blank(table["value"][row]):
            values = np.nan_to_num(table.parse_numbers(["value"]).values[:, 0])
            unclear.sort(key=lambda x: float(np.median(values[[y == x for y in cells]])))
            example = describe_mapping(
                dict(
                    zip(unclear, map(format_level, list_default_levels(len(unclear))), strict=True)
                )
            )
            message = (
                f"{format_cell(cell)} is not a level. State those that were asked, as in {example}."
            )
            raise InputError.from_location(
                table.locate_cell(row, "level"),
                "this value has no level." if is_blank(cell) else message,
            )
    probabilities = to_probabilities(list(levels.values()), allow_limits=True)
    check_limit(limits.QUANTILES, len(set(probabilities) - {0, 1}), "quantile levels")
    names = {cell: field for cell, field in fields.items() if isinstance(field, str)}
    if levels:
        names |= {cell: "50%" for cell, name in names.items() if name == "best"}
    for cell, level in zip(levels, probabilities, strict=True):
        names[cell] = LIMITS[int(level)] if level in (0, 1) else format_level(level)
    return names
