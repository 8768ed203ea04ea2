"""A canonical table: named columns of raw cells, each with its source location."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain

import numpy as np

from sejxl.core.arrays import Bools, Floats
from sejxl.core.errors import Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import describe_cell_error, format_cell, normalise_word, parse_boolean, to_text
from sejxl.io.grid import is_blank
from sejxl.tables.context import ReadContext
from sejxl.tables.ids import Ids, read_ids
from sejxl.tables.numbers import Numbers, read_numbers

Columns = Mapping[str, Sequence[object]]


@dataclass(frozen=True, eq=False)
class Table:
    """Rows are counted from 0. A column that is absent reads as all blank."""

    source: str  # the sheet, file or range; the table's name if it has several
    cells: Columns
    locate_cell: Callable[[int, str], str]
    context: ReadContext
    extras: Columns = field(default_factory=dict)  # the user's other columns, by header
    separator: str = ""  # of a CSV source
    row_offsets: Sequence[int] = ()  # of each row under its header, from 0

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def __getitem__(self, name: str) -> Sequence[object]:
        return self.cells[name] if name in self else (None,) * len(self)

    def describe_location(self, row: int, name: str, subject: str = "") -> str:
        """Return a cell's address, followed by its subject, such as "expert A, item S1"."""
        location = self.locate_cell(row, name)
        return f"{location} ({subject})" if subject else location

    def with_columns(self, columns: Columns) -> "Table":
        return replace(self, cells={**self.cells, **columns})

    def select_rows(self, rows: Sequence[int]) -> "Table":
        def select_cells(columns: Columns) -> Columns:
            return {name: [cells[row] for row in rows] for name, cells in columns.items()}

        return replace(
            self,
            cells=select_cells(self.cells),
            extras=select_cells(self.extras),
            row_offsets=[self.row_offsets[row] for row in rows] if self.row_offsets else (),
            locate_cell=lambda row, name: self.locate_cell(rows[row], name),
        )

    def read_ids(self, name: str, problems: Problems, *, forward_fill: bool = False) -> Ids:
        """With `forward_fill`, blanks take the id above if the column writes each id once."""
        ids = read_ids(self[name])
        for row in ids.errors:
            problems.add_error(
                self.locate_cell(row, name), describe_cell_error(self[name][row]) or ""
            )
        is_written_once = forward_fill and np.count_nonzero(ids.codes >= 0) == len(ids.names)
        return ids.forward_fill() if is_written_once else ids

    def parse_numbers(self, names: Sequence[str], *, is_money: bool = False) -> Numbers:
        """Parse columns together, and leave the faults for the caller to report."""
        columns = [self[name] for name in names]
        return read_numbers(columns, self.separator, money=is_money, context=self.context)

    def read_numbers(
        self,
        names: Sequence[str],
        problems: Problems,
        describe_row: Callable[[int], str] = lambda row: "",
        *,
        is_money: bool = False,
    ) -> Floats:
        """Return an array (rows, names), with NaN for a blank or a reported fault."""
        numbers = self.parse_numbers(names, is_money=is_money)
        for row, column, message in numbers.faults:
            problems.add_error(
                self.describe_location(row, names[column], describe_row(row)), message
            )
        return numbers.values

    def read_texts(self, name: str) -> list[str]:
        return [to_text(cell) for cell in self[name]]

    def read_choices(
        self, name: str, choices: Mapping[str, Sequence[str]], problems: Problems
    ) -> list[str]:
        """Return each cell as the key of `choices` that it or a synonym matches; "" for a blank."""
        keys = {normalise_word(x): key for key, others in choices.items() for x in (key, *others)}
        meanings = {cell: keys.get(normalise_word(cell), "") for cell in set(self[name])}
        invalid = {cell for cell, key in meanings.items() if not key and not is_blank(cell)}
        self._report_cells(name, invalid, format_list(choices, 20, "or"), problems)
        return [meanings[cell] for cell in self[name]]

    def read_booleans(self, name: str, problems: Problems, *, default: bool) -> Bools:
        """Read a column of yes and no, in which a blank is `default`."""
        meanings = {x: default if is_blank(x) else parse_boolean(x) for x in set(self[name])}
        self._report_cells(
            name, {x for x in meanings if meanings[x] is None}, "yes or no", problems
        )
        return np.array([bool(meanings[cell]) for cell in self[name]], dtype=bool)

    def _report_cells(
        self, name: str, invalid: Collection[object], expected: str, problems: Problems
    ) -> None:
        for row, cell in enumerate(self[name] if invalid else ()):
            if cell in invalid:
                message = f"{name} must be {expected}, not {format_cell(cell)}."
                problems.add_error(
                    self.locate_cell(row, name), describe_cell_error(cell) or message
                )


def stack_tables(tables: Sequence[Table], source: str) -> Table:
    """Concatenate the rows of tables; a column that one lacks is blank there."""
    if len(tables) == 1:
        return tables[0]
    offsets = [0, *accumulate(map(len, tables))]

    def stack_columns(parts: Sequence[Columns]) -> Columns:
        return {
            name: list(
                chain.from_iterable(
                    part.get(name) or (None,) * len(table)
                    for part, table in zip(parts, tables, strict=True)
                )
            )
            for name in dict.fromkeys(chain.from_iterable(parts))
        }

    def locate_cell(row: int, name: str) -> str:
        index = bisect_right(offsets, row) - 1
        return tables[index].locate_cell(row - offsets[index], name)

    cells, extras = (
        stack_columns([x.cells for x in tables]),
        stack_columns([x.extras for x in tables]),
    )
    row_offsets = list(chain.from_iterable(table.row_offsets for table in tables))
    first = tables[0]
    return Table(source, cells, locate_cell, first.context, extras, first.separator, row_offsets)


def unpivot_table(
    table: Table,
    shared: Sequence[str],
    blocks: Sequence[tuple[Mapping[str, object], Mapping[str, str]]],
) -> Table:
    """Convert a wide table to a long one, block after block.

    Each block is (constants, {long column: wide column}), and repeats the `shared` columns:
    `({"reviewer": "Ann"}, {"mark": "column 3"})`.
    """

    def build_block(constants: Mapping[str, object], sources: Mapping[str, str]) -> Table:
        names = {name: name for name in shared if name in table} | dict(sources)
        cells = {name: table[source] for name, source in names.items()}
        cells |= {name: (value,) * len(table) for name, value in constants.items()}
        default = next(iter(sources.values()))
        return replace(
            table,
            cells=cells,
            extras={},
            row_offsets=(),
            locate_cell=lambda row, name: table.locate_cell(row, names.get(name, default)),
        )

    return stack_tables([build_block(*block) for block in blocks], table.source)
