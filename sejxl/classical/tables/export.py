"""Export an elicitation's canonical tables, invalid cells included."""

from collections.abc import Iterable, Sequence

import numpy as np

from sejxl.classical.tables.columns import ANSWER_FIELDS, CHOICES
from sejxl.classical.tables.items import NUMBER_COLUMNS
from sejxl.classical.tables.rosters import INCLUSION_COLUMNS
from sejxl.classical.tables.rows import parse_levels, parse_rows
from sejxl.core.errors import InputError, Problems
from sejxl.io.cells import normalise_word, to_text
from sejxl.io.grid import is_blank
from sejxl.study.export import (
    StudyExport,
    TableData,
    export_numbers,
    export_table,
    list_distinct_ids,
    list_extras,
)
from sejxl.study.model import Study
from sejxl.tables.ids import normalise_id
from sejxl.tables.model import Table

_ITEM_COLUMNS = ("item", "question", "unit", "type", "realisation", "scale", "min", "max")
_OPTIONAL_ITEM_COLUMNS = (
    *INCLUSION_COLUMNS,
    "label",
    "background",
    "section",
    "branch_of",
    "total",
)
_SPELLINGS = {
    column: {normalise_word(x): key for key, others in choices.items() for x in (key, *others)}
    for column, choices in CHOICES.items()
}


def export_tables(study: Study, export: StudyExport) -> None:
    rows = parse_rows(study, Problems())
    table = rows.table
    numbers = export_numbers(table, ["realisation", *rows.columns])
    # A row that awaits its answer is kept if it has both ids, which no heading or note has.
    is_kept = rows.has_answer.copy()
    for row in np.flatnonzero(~is_kept).tolist():
        is_kept[row] = not any(is_blank(table[name][row]) for name in ("expert", "item"))
    experts, items = (
        [
            names[code] if code >= 0 else normalise_id(cell) * keep
            for code, cell, keep in zip(codes.tolist(), table[name], is_kept.tolist(), strict=True)
        ]
        for name, names, codes in (
            ("expert", rows.experts.names, rows.experts.codes),
            ("item", rows.facts.names, rows.items),
        )
    )
    facts = {"realisation": numbers.pop("realisation")}
    facts |= {
        x: table[x] for x in ("scale", "type", "question", "unit", "background") if x in table
    }
    roster = rows.item_roster.table if rows.item_roster else None
    optional = [x for x in _OPTIONAL_ITEM_COLUMNS if x in facts or (roster and x in roster)]
    columns = [*_ITEM_COLUMNS, *optional]
    item_data = export_table(roster, columns, [x for x in NUMBER_COLUMNS if x in columns])
    if not item_data.rows or len(rows.facts.names) > len(item_data.rows):
        _append_ids(item_data, items)
    _merge_columns(item_data, items, facts)
    export.tables["Items"] = item_data

    export_experts(study, export, rows.experts.names or experts, has_groups="group" in table)
    if "group" in table and not export.tables["Experts"].has_values("group"):
        _append_ids(export.tables["Experts"], rows.experts.names)
        _merge_columns(export.tables["Experts"], experts, {"group": table["group"]})

    cells = {"expert": experts, "item": items, **numbers}
    cells |= {name: table[name] for name in ("round", *INCLUSION_COLUMNS) if name in table}
    answers = TableData.from_columns(cells, list_extras(table, cells))
    answers.rows = [row for row, keep in zip(answers.rows, is_kept.tolist(), strict=True) if keep]
    export.tables["Answers"] = answers


def export_experts(
    study: Study, export: StudyExport, ids: Iterable[str], *, has_groups: bool = False
) -> None:
    """Export the Experts table or, where it has no rows, one that lists `ids`."""
    table: Table | None = study.get_table("Experts", problems := Problems())
    if table is None and problems.has_errors:
        raise InputError(problems)
    present = {*(table.cells if table else ()), *["group"] * has_groups}
    columns = ["expert", "name", "include", "weight"]
    columns += [name for name in ("group", "exclude", "status") if name in present]
    data = export.tables["Experts"] = export_table(table, columns, ["weight"])
    if not data.rows:
        _append_ids(data, ids)


def _append_ids(data: TableData, ids: Iterable[str]) -> None:
    listed = list_distinct_ids(row[0] for row in data.rows)
    unlisted = list_distinct_ids([*listed, *ids])[len(listed) :]
    data.rows += [[name, *[None] * (len(data.header) - 1)] for name in unlisted]


def _merge_columns(
    data: TableData, ids: Sequence[str], columns: dict[str, Sequence[object]]
) -> None:
    """Move what stands beside the answers to a roster. A contradiction stays visible."""
    rows = {to_text(row[0]).casefold(): row for row in data.rows}
    for name in (x for x in data.header if x in columns or x in _SPELLINGS):
        index, spellings = data.header.index(name), _SPELLINGS.get(name, {})
        for each in data.rows:
            each[index] = spellings.get(normalise_word(each[index]), each[index])
        for key, cell in dict.fromkeys(zip(ids, columns.get(name, ()), strict=False)):
            if key and not is_blank(cell) and (row := rows.get(key.casefold())):
                value = spellings.get(normalise_word(cell), cell)
                if is_blank(row[index]):
                    row[index] = value
                elif row[index] != value and name in ("realisation", *_SPELLINGS):
                    row[index] = f"{to_text(row[index])} or {to_text(value)}"


def list_value_columns(export: StudyExport) -> list[str]:
    """List the columns of Answers that hold an answer's numbers."""
    names = export.tables["Answers"].canonical_columns
    return [name for name in names if name in ANSWER_FIELDS or name.endswith("%")]


def get_levels(export: StudyExport) -> list[float]:
    return list(parse_levels(list_value_columns(export)).values())
