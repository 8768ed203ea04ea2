"""Encode an exported study in any format, and write it without replacing a file."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sejxl.core.errors import FileError
from sejxl.core.formatting import format_list
from sejxl.io.atomic import write_new_file
from sejxl.io.cells import to_text
from sejxl.io.delimited import encode_csv
from sejxl.output.book import MAX_COLUMN_WIDTH
from sejxl.output.template import Column, InputSheet
from sejxl.study.csv_family import list_family_paths, reject_existing
from sejxl.study.export import StudyExport, TableData
from sejxl.study.kind import StudyKind
from sejxl.study.operations import ExportFormat
from sejxl.study.registry import get_kinds, get_main_table_names
from sejxl.study.sources import find_csv_family
from sejxl.tables.setting_values import format_setting
from sejxl.workflow.templates import build_template_workbook


def write_new_files(files: Mapping[Path, bytes]) -> None:
    """Write all of `files`, in order, or none."""
    reject_existing(*files)
    written_paths = []
    try:
        for path, content in files.items():
            write_new_file(path, content)
            written_paths.append(path)
    except BaseException:
        for path in written_paths:
            with suppress(OSError):
                path.unlink()
        raise


def select_format(path: Path, program: str = "") -> ExportFormat | None:
    """Return the format that `path` selects; None for sejxl's own .xlsx and .csv."""
    formats = [x for kind in get_kinds() for x in kind.operations.export_formats]
    formats = [x for x in formats if program in ("", x.program)]
    own_suffixes = () if program else (".xlsx", ".csv")
    suffix = path.suffix.lower()
    for candidate in (x for x in formats if suffix in x.suffixes):
        if program or path.stem.lower().endswith(candidate.stem_suffix):
            return candidate
    if suffix in own_suffixes:
        return None
    suffixes = dict.fromkeys([*own_suffixes, *(y for x in formats for y in x.suffixes)])
    condition = f"with --{program}, " if program else ""
    raise FileError(
        f"{condition}{path.name} must end in {format_list(suffixes, conjunction='or')}."
    )


def encode_study(
    export: StudyExport, kinds: Sequence[StudyKind], path: Path, program: str = ""
) -> dict[Path, bytes]:
    """Return the files' contents, the main file last. Omissions are added to the export's notes."""
    if export_format := select_format(path, program):
        if not any(export_format in kind.operations.export_formats for kind in kinds):
            raise FileError(
                f"{export_format.title} cannot hold {kinds[0].description}. Write .xlsx or .csv."
            )
        return export_format.encode(export, path)
    if path.suffix.lower() == ".csv":
        return _encode_csv_files(export, kinds, path)
    return {path: build_study_workbook(export, kinds)}


def build_study_workbook(export: StudyExport, kinds: Sequence[StudyKind]) -> bytes:
    """Build the live template of the first kind, with the tables of all."""
    templates = [
        fit(export) if (fit := kind.operations.fit_template) else kind.build_template(False)
        for kind in kinds
    ]
    sheets: dict[str, InputSheet] = {}
    for sheet in (sheet for template in templates for sheet in template.inputs):
        sheets.setdefault(sheet.table, sheet)
    for name, table in export.tables.items():
        sheets[name] = _fill_sheet(sheets.get(name, InputSheet(name, [])), table)
    inputs = list(sheets.values())
    return build_template_workbook(
        replace(templates[0], inputs=inputs, settings=export.list_settings())
    )


def _fill_sheet(sheet: InputSheet, table: TableData) -> InputSheet:
    names = [column.name for column in sheet.columns]
    if not set(names) <= set(table.header):  # the table has another layout than the template's
        sheet, names = InputSheet(sheet.table, []), []
    order = [table.header.index(name) for name in names]
    other_indices = [index for index in range(len(table.header)) if index not in order]
    columns = list(sheet.columns)
    for index in other_indices:
        wrap = any(len(to_text(row[index])) > MAX_COLUMN_WIDTH for row in table.rows)
        columns.append(
            Column(table.header[index], width=MAX_COLUMN_WIDTH if wrap else 12, wrap=wrap)
        )
    rows = [[row[index] for index in (*order, *other_indices)] for row in table.rows]
    # Highlights refer to the block beside the table, which additional columns shift.
    highlights = () if other_indices and sheet.beside else sheet.highlights
    return replace(sheet, columns=columns, rows=rows, highlights=highlights)


def _encode_csv_files(
    export: StudyExport, kinds: Sequence[StudyKind], path: Path
) -> dict[Path, bytes]:
    tables = {name: table for name, table in export.tables.items() if table.rows}
    for kind in kinds:
        tables = kind.operations.merge_csv_tables(tables)
    if settings := export.list_settings():
        rows = [[name, format_setting(value)] for name, value in settings.items()]
        tables["Settings"] = TableData(["name", "value"], rows)
    main_tables = [name for name in get_main_table_names() if name in tables]
    paths = list_family_paths(path, list(tables))
    if len(main_tables) == 1 and path not in find_csv_family(path)[1].values():
        paths[main_tables[0]] = path
    return {
        paths[name]: encode_csv([tables[name].header, *tables[name].rows])
        for name in sorted(tables, key=main_tables.__contains__)
    }
