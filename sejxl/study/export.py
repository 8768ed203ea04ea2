"""A study's canonical tables as plain rows, in the layout of its template."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan

from sejxl.core.errors import Problems
from sejxl.io.grid import Grid, is_blank
from sejxl.tables.ids import normalise_id
from sejxl.tables.model import Table
from sejxl.tables.numbers import parse_number_text

Row = list[object]
Columns = Mapping[str, Sequence[object]]


@dataclass
class TableData:
    """A header and rows of its length. The last `extra_count` columns are the user's own."""

    header: list[str]
    rows: list[Row]
    extra_count: int = 0
    id_column_start: int | None = None  # from this column on, the headers are the user's ids
    # By row index and column name, the source address of a cell that came from a form.
    origins: dict[int, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def from_columns(cls, columns: Columns, extras: Columns | None = None) -> "TableData":
        extras = extras or {}
        cells = zip(*columns.values(), *extras.values(), strict=True)
        return cls([*columns, *extras], list(map(list, cells)), len(extras))

    @property
    def canonical_columns(self) -> list[str]:
        return self.header[: len(self.header) - self.extra_count]

    @property
    def extra_columns(self) -> list[str]:
        return self.header[len(self.header) - self.extra_count :]

    def get_column(self, name: str) -> list[object]:
        index = self.header.index(name)
        return [row[index] for row in self.rows]

    def has_values(self, name: str) -> bool:
        return name in self.header and not all(map(is_blank, self.get_column(name)))

    def to_records(self) -> list[dict[str, object]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    def to_grid(self, sheet: str) -> Grid:
        grid = Grid([self.header, *self.rows], sheet=sheet)

        def locate_cell(row: int, column: int) -> str:
            if not (addresses := self.origins.get(row - 1)):
                return grid.locate_cell(row, column)
            return addresses.get(self.header[column]) or next(iter(addresses.values()))

        return Grid(grid.rows, label=sheet, origin=locate_cell) if self.origins else grid


@dataclass
class StudyExport:
    """`settings` are those that differ from their defaults; `notes` report omitted content."""

    settings: dict[str, object]
    tables: dict[str, TableData] = field(default_factory=dict)
    notes: Problems = field(default_factory=Problems)
    mapping: dict[str, str] = field(default_factory=dict)  # what the tables still need

    def list_ids(self, column: str) -> list[str]:
        """List the distinct ids in every table that has this canonical column."""
        tables = [
            x for x in self.tables.values() if column in x.canonical_columns[: x.id_column_start]
        ]
        return list_distinct_ids(cell for table in tables for cell in table.get_column(column))

    def list_settings(self) -> dict[str, object]:
        """Return the rows of a Settings table."""
        return self.settings | {f"map {name}": meaning for name, meaning in self.mapping.items()}

    def to_grids(self, sheet_prefix: str = "") -> dict[str, Grid]:
        return {name: x.to_grid(sheet_prefix + name) for name, x in self.tables.items() if x.rows}


def list_distinct_ids(cells: Iterable[object]) -> list[str]:
    """List ids in order of first occurrence, each in its first spelling."""
    spellings: dict[str, str] = {}
    for name in filter(None, map(normalise_id, dict.fromkeys(cells))):
        spellings.setdefault(name.casefold(), name)
    return list(spellings.values())


def export_table(
    table: Table | None,
    columns: Iterable[str],
    numbers: Sequence[str] = (),
    rows: Sequence[int] | None = None,
) -> TableData:
    """Copy `columns` (the first holds ids; `numbers` are parsed) and the table's extra columns."""
    names = list(columns)
    if table is None:
        return TableData(names, [])
    table = table if rows is None else table.select_rows(rows)
    cells = {name: table[name] for name in names}
    cells[names[0]] = list(map(normalise_id, table[names[0]]))
    return TableData.from_columns(cells | export_numbers(table, numbers), list_extras(table, names))


def list_extras(table: Table, reserved: Collection[str]) -> Columns:
    """Return the table's non-empty extra columns, under headers that are not `reserved`."""
    keys = {name.casefold() for name in reserved}
    return {
        f"other {name}" if name.casefold() in keys else name: cells
        for name, cells in table.extras.items()
        # Without its mapping, an ignored column could be read.
        if not all(map(is_blank, cells)) and not table.context.is_ignored(name)
    }


def export_numbers(table: Table, names: Sequence[str]) -> dict[str, Sequence[object]]:
    """Return cells that read the same in any file: floats, "40%", or the invalid cell itself."""
    if not names:
        return {}
    numbers = table.parse_numbers(names)
    columns: list[list[object]] = [
        [
            None if isnan(value) else f"{value * 100:.15g}%" if is_percent else value
            for value, is_percent in zip(values, percent_flags, strict=True)
        ]
        for values, percent_flags in zip(
            numbers.values.T.tolist(), numbers.percent.T.tolist(), strict=True
        )
    ]
    for row, index, _ in numbers.faults:
        cell = table[names[index]][row]
        # Among other numbers, an ambiguous text could acquire a meaning that nobody chose.
        is_ambiguous = isinstance(cell, str) and parse_number_text(cell).point is not None
        columns[index][row] = f"{cell} (?)" if is_ambiguous else cell
    return dict(zip(names, columns, strict=True))
