"""Declare a table with its layouts, and read grids as that table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from sejxl.core.errors import InputError, Problem
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word, split_words
from sejxl.io.grid import Grid, is_blank
from sejxl.tables.context import ReadContext
from sejxl.tables.extraction import extract_table
from sejxl.tables.headers import ColumnSpec, ColumnSpecs, Header, find_header, iter_headers
from sejxl.tables.mapping import describe_mapping
from sejxl.tables.model import Table, stack_tables
from sejxl.tables.numbers import is_number


@dataclass(frozen=True)
class Layout:
    """One arrangement of a table's data.

    `match` returns the header if the grid certainly has this layout. It runs on every sheet, so
    it must be quick and must not raise; `read` reports what is wrong with a matched grid.
    """

    name: str  # "a row for each answer"
    match: Callable[[Grid, ReadContext], Header | None]
    read: Callable[[Header, ReadContext], Table] = extract_table


class Diagnosis(NamedTuple):
    """Why a grid matches no layout. Among tables, the highest `score` is the one reported."""

    score: float
    problem: Problem


@dataclass(frozen=True, eq=False)
class TableSpec:
    """An input table. A study is of a kind if it has one of that kind's main tables."""

    name: str
    synonyms: tuple[str, ...] = ()  # other names of its sheet or CSV file
    is_main: bool = False
    columns: ColumnSpecs = field(default_factory=dict)
    required: tuple[str, ...] = ()
    # By default one layout: a list under a header with the required columns.
    layouts: tuple[Layout, ...] = ()
    # A sheet of another name is this list if it has the required columns and one of these.
    identifying: tuple[str, ...] = ()
    # Whether a sheet of another name, with this matched header, is certainly this table.
    is_certain: Callable[[Header], bool] | None = None
    diagnose: Callable[[Grid, ReadContext], Diagnosis] | None = None
    # The other tables that its layouts consult through `study_grids`; None stands for any.
    depends_on: tuple[str, ...] | None = None
    # Main tables: who gave a row, which a sheet's name can supply, and what the row is about.
    person_column: str = ""
    subject_column: str = ""
    # Sheets that name no person are joined only beside one of these tables, if any are listed.
    person_sheets_require: tuple[str, ...] = ()


def match_layouts(spec: TableSpec, grid: Grid, context: ReadContext) -> list[tuple[Layout, Header]]:
    default = Layout(
        "a list", lambda grid, _: find_header(grid, spec.columns, spec.required, context)
    )
    matches = ((layout, layout.match(grid, context)) for layout in spec.layouts or (default,))
    return [(layout, header) for layout, header in matches if header]


def identify_table(spec: TableSpec, grid: Grid, context: ReadContext) -> Header | None:
    """Return the header if a sheet of any name certainly holds this table."""
    if not (spec.layouts or spec.identifying or spec.is_certain):
        return None
    for _, header in match_layouts(spec, grid, context):
        is_identified = spec.layouts or any(name in header for name in spec.identifying)
        if spec.is_certain(header) if spec.is_certain else is_identified:
            return header
    return None


def read_table(spec: TableSpec, grids: Sequence[Grid], context: ReadContext) -> Table:
    """Read and stack grids. Of several, one without a person column is that of its sheet's name."""
    tables = []
    for grid in grids:
        matches = match_layouts(spec, grid, context)
        if not matches:
            raise InputError([diagnose_grid(spec, grid, context).problem])
        (layout, header), *others = matches
        if others:
            raise InputError.from_location(
                others[0][1].locate_column(),
                f"this {spec.name} table can be read as {layout.name} or as {others[0][0].name}. "
                "Map the headers that do not belong to ignore, or move them to another sheet.",
            )
        context.log_used(grid, f"sheet {grid.name}", f"{spec.name}, {layout.name}")
        table = layout.read(header, context)
        if len(grids) > 1 and spec.person_column and spec.person_column not in table:
            table = table.with_columns({spec.person_column: (grid.name,) * len(table)})
        tables.append(table)
    return stack_tables(tables, spec.name)


def diagnose_grid(spec: TableSpec, grid: Grid, context: ReadContext) -> Diagnosis:
    if spec.diagnose:
        return spec.diagnose(grid, context)
    header = find_likely_header(grid, spec.columns, context)
    missing = [name for name in spec.required if name not in header]
    problem = describe_missing_columns(header, spec.name, missing, suggest_columns(header, missing))
    return Diagnosis(len(spec.required) - len(missing), problem)


def find_likely_header(grid: Grid, specs: ColumnSpecs, context: ReadContext) -> Header:
    """Return the candidate row with most known headers, and then with most text cells."""
    return max(
        iter_headers(grid, specs, context),
        key=lambda header: (
            len(header.columns),
            sum(not is_blank(label) and not is_number(label) for label in header.labels),
        ),
    )


def suggest_columns(header: Header, missing: Sequence[str]) -> dict[object, str]:
    """Propose a free column for each missing one, by similar header and fitting contents."""
    free = [index for index in header.free_indices if not is_number(header.labels[index])]
    suggestions: dict[object, str] = {}
    for name in missing:
        spec = header.specs.get(name, ColumnSpec("value"))
        scores = {index: _score_column(header, index, name, spec) for index in free}
        if scores:
            free.remove(index := max(scores, key=scores.__getitem__))
            suggestions[header.get_text(index)] = name
    return suggestions


def describe_missing_columns(
    header: Header, table_name: str, missing: Sequence[str], suggestions: Mapping[object, str]
) -> Problem:
    """Return the error that names the headers found, the columns needed, and the mapping to add."""
    cells = [cell for cell in header.grid.rows[header.row] if not is_blank(cell)]
    found, needed = format_list(map(format_cell, cells), 20), format_list(f'"{x}"' for x in missing)
    next_row = header.grid.rows[header.row + 1 : header.row + 2]
    patterns = [list(map(is_number, row)) for row in (header.grid.rows[header.row], *next_row)]
    is_data = any(patterns[0]) and patterns[0] == patterns[-1]
    if (is_data or 2 * sum(map(is_number, cells)) > len(cells)) and not header.columns:
        message = f"no header row was found: the row has {found}. Add one that names {needed}."
    else:
        remedy = "Add it."
        if suggestions:
            remedy = f"If that is what the columns hold, add {describe_mapping(suggestions)}."
        message = f"the header lacks {needed}, which {table_name} needs. It has {found}. {remedy}"
    return Problem("error", header.locate_column(), message)


def _score_column(header: Header, index: int, name: str, spec: ColumnSpec) -> tuple[bool, float]:
    sample = header.sample_column(index)
    is_numeric = 2 * sum(map(is_number, sample)) > len(sample)
    words = {normalise_word(header.labels[index]), *split_words(header.labels[index])}
    similarity = max(
        SequenceMatcher(None, word, normalise_word(known)).ratio()
        for word in words
        for known in (name, *spec.preferred, *spec.aliases, *spec.fallbacks)
    )
    fits = bool(sample) and (is_numeric or spec.holds != "value")
    return fits, similarity if similarity > 0.7 else 0
