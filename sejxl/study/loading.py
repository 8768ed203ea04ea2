"""Load the studies in a file of any format."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
from xlsxwriter.utility import xl_cell_to_rowcol

from sejxl.core.errors import FileError, InputError
from sejxl.core.formatting import format_list
from sejxl.io.cells import suggest_name
from sejxl.io.delimited import read_csv
from sejxl.io.grid import Grid
from sejxl.io.sheets import CSV_SUFFIXES, open_sheets, translate_read_errors
from sejxl.study.assembly import assemble_studies
from sejxl.study.declaration import to_grid
from sejxl.study.model import Study
from sejxl.study.own_sheets import clear_ranges
from sejxl.study.registry import create_study, find_file_format, get_tables
from sejxl.study.sources import find_csv_family
from sejxl.study.table_names import match_table_name

_REFERENCE = re.compile(
    r"(?:'(?P<quoted>(?:[^']|'')+)'|(?P<sheet>[^'!(),]+))!(?P<range>\$?[A-Z]+\$?\d+:\$?[A-Z]+\$?\d+$)?"
)


StudyInput = Study | str | os.PathLike[str] | pd.DataFrame | Mapping[str, object]


def resolve_study(
    source: StudyInput, settings: Mapping[str, object], main_table: str = ""
) -> Study:
    """Convert a function's first argument to a study. A DataFrame becomes `main_table`."""
    if isinstance(source, str | os.PathLike):
        source = read_single_study(Path(source), settings)
    elif isinstance(source, pd.DataFrame):
        grid = to_grid(source, main_table or "The DataFrame")
        source = (
            create_study({main_table: grid})
            if main_table
            else assemble_studies("", [(grid, None)], settings)[0]
        )
    elif isinstance(source, Mapping):
        source = create_study(
            {_require_table(x): to_grid(rows, _require_table(x)) for x, rows in source.items()}
        )
    elif not isinstance(source, Study):
        raise TypeError(
            "study must be a Study, a path, a DataFrame or a mapping of tables, not "
            f"{type(source).__name__}"
        )
    return source.with_settings(**settings)


def _require_table(name: str) -> str:
    if table := match_table_name(name):
        return table
    raise InputError.from_location(
        name, f"there is no such table.{suggest_name(name, get_tables())}"
    )


def read_single_study(path: Path, settings: Mapping[str, object] | None = None) -> Study:
    try:
        studies = read_studies(path, settings=settings)
    except FileError as error:
        raise FileError(f"{path}: {error}") from error
    if len(studies) > 1:
        names = format_list(study.name for study in studies)
        raise FileError(f"{path} holds several studies ({names}). Use read_all.")
    return studies[0]


def read_studies(
    path: Path, name: str = "", settings: Mapping[str, object] | None = None
) -> list[Study]:
    """Return the studies in a file, not yet validated. `settings` overrides the file's own."""
    name, settings = name or path.stem, settings or {}
    with translate_read_errors(path):
        if file_format := find_file_format(path):
            study = file_format.read(file_format.find_main_file(path), name)
            return [study.with_settings(**settings)]
        sheets = (
            _read_csv_family(path) if path.suffix.lower() in CSV_SUFFIXES else _read_workbook(path)
        )
    return assemble_studies(name, sheets, settings)


def _read_csv_family(path: Path) -> list[tuple[Grid, str | None]]:
    _, files = find_csv_family(path)
    tables: dict[Path, str | None] = {path: None} | {file: table for table, file in files.items()}
    return [(read_csv(file), table) for file, table in tables.items()]


def _read_workbook(path: Path) -> list[tuple[Grid, str | None]]:
    """Return each sheet with the table that its name, or a defined name, stands for."""
    with open_sheets(path) as workbook:
        grids = {name: load() for name, load in workbook.load.items()}
    tables = {name: match_table_name(name) for name in grids}
    sheets: list[tuple[Grid, str | None]] = []
    for table in get_tables():
        target = _REFERENCE.search(workbook.defined.get(table, ""))
        name = (target["sheet"] or target["quoted"].replace("''", "'")) if target else ""
        if not target or name not in grids or match_table_name(name) == table:
            continue
        if not target["range"]:
            sheets.append((grids[name], table))
            tables.pop(name, None)
            continue
        (top, left), (bottom, right) = map(xl_cell_to_rowcol, target["range"].split(":"))
        rows = [row[left : right + 1] for row in grids[name].rows[top : bottom + 1]]
        sheets.append((Grid(rows, sheet=name, top=top, left=left), table))
        # The rest of the sheet is accounted for like a sheet of its own.
        remainder = clear_ranges(grids[name], [(top, left, bottom, right)])
        grids[name] = replace(remainder, sheet="", label=f"{name} outside its named ranges")
        tables[name] = None
    return [*sheets, *((grids[name], table) for name, table in tables.items())]
