"""Write a publishable copy of a study, and the key to its codes."""

import secrets
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from sejxl.core.errors import FileError
from sejxl.core.formatting import format_list
from sejxl.io.cells import parse_boolean, split_words, to_text
from sejxl.io.delimited import encode_csv
from sejxl.study.csv_family import reject_existing
from sejxl.study.export import Row, StudyExport, TableData
from sejxl.study.model import Study
from sejxl.study.operations import Anonymisation, AnonymiseOptions
from sejxl.study.redaction import Redactor, describe_redaction
from sejxl.study.registry import get_rules
from sejxl.tables.ids import normalise_id
from sejxl.workflow.command import (
    CommandResult,
    PathInput,
    export_study,
    find_export_errors,
    list_kinds,
    load_study,
)
from sejxl.workflow.saving import encode_study, select_format, write_new_files

_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # without vowels, a code spells no word
_NAME_WORDS = {"name", "names", "surname", "forename", "firstname", "lastname", "fullname"}
_NAME_QUALIFIERS = {"first", "last", "full", "given", "family", "middle", "other", "s"}

Codes = Mapping[str, Mapping[str, str]]  # by id column and case-folded id


def anonymise(
    study: PathInput,
    output: PathInput,
    *,
    key: PathInput | None = None,
    proposals: bool = False,
    keep_titles: bool = False,
    **settings: object,
) -> CommandResult:
    """Write a copy of a study with random codes in place of people, and the key to the codes.

    Parameters
    ----------
    study : path
        Any file that `read` accepts.
    output : path
        The copy, in any format that `convert` writes.
    key : path, optional
        A .csv file; by default `output` with the suffix .private-key.csv.
    proposals : bool, default False
        Whether a review's proposals get codes too.
    keep_titles : bool, default False
        Whether to keep their titles, which may name an applicant.
    **settings
        Settings to change, and `mapping`.

    Returns
    -------
    CommandResult
        The key is the last of its files. Its warnings list every text that was changed.
    """
    output = Path(output)
    key = Path(key or output.with_suffix(".private-key.csv"))
    select_format(output)
    reject_existing(output, key)
    source = load_study(Path(study), settings)
    export = export_study(source)
    find_export_errors(source).raise_errors()
    export.notes.clear()  # content outside the tables is omitted on purpose
    key_rows = _anonymise_export(
        source, export, AnonymiseOptions(code_subjects=proposals, keep_titles=keep_titles)
    )
    files = encode_study(export, list_kinds(source), output)
    if key.resolve() in {path.resolve() for path in files}:
        raise FileError("the key needs a file of its own.")
    write_new_files({key: encode_csv([["code", "role", "id", "name"], *key_rows]), **files})
    message = f"Wrote {format_list(reversed(files))}. The key is in {key}: do not publish it."
    return CommandResult([*reversed(files), key], export.notes, message)


def _anonymise_export(study: Study, export: StudyExport, options: AnonymiseOptions) -> list[Row]:
    """Anonymise `export` in place, and return the rows of the key."""
    plans = []
    for kind in list_kinds(study):
        if kind.operations.plan_anonymisation is None:
            raise FileError(f"{kind.description} cannot be anonymised.")
        plans.append(kind.operations.plan_anonymisation(study, export, options))
    person_columns = list(dict.fromkeys(x for plan in plans for x in plan.person_columns))
    columns = [*person_columns, *(x for plan in plans for x in plan.coded_columns)]
    ids = {column: export.list_ids(column) for column in columns}
    codes = {column: _draw_codes(column, ids[column]) for column in columns}
    names = _collect_names(export, person_columns)
    people = [x for column in person_columns for x in ids[column]]
    descriptions = [
        *_list_roster_texts(export, plans),
        *_list_unused_texts(study, export, people),
    ]
    redactor = _CellRedactor([*people, *names.values()], descriptions)
    export.settings.pop("contact", None)
    export.settings.pop("introduction", None)
    coded_ids = {key for column in columns for key in codes[column]}
    export.mapping = {x: y for x, y in export.mapping.items() if x.casefold() not in coded_ids}
    for name, table in export.tables.items():
        if table.extra_columns:
            export.notes.add_warning(
                "", f"these columns of {name} are left out: {format_list(table.extra_columns)}."
            )
        export.tables[name] = _anonymise_table(table, plans, codes, redactor)
    for name, value in export.settings.items():
        if get_rules()[name].holds == "text":
            export.settings[name] = redactor.redact_id(value)
    for change in redactor.changes.items():
        export.notes.add_warning("", describe_redaction(*change))
    for plan in plans:
        plan.sort_tables(export.tables)
    return [
        [codes[column][x.casefold()], column, x, names.get((column, x.casefold()))]
        for column in columns
        for x in ids[column]
    ]


def collect_person_names(study: Study) -> list[str]:
    """List the names that stand beside people's ids."""
    export = export_study(study)
    planners = (kind.operations.plan_anonymisation for kind in list_kinds(study))
    plans = [plan(study, export, AnonymiseOptions()) for plan in planners if plan]
    return list(_collect_names(export, [x for y in plans for x in y.person_columns]).values())


def _collect_names(export: StudyExport, roles: Sequence[str]) -> dict[tuple[str, str], str]:
    """Return the contents of the name columns, by id column and case-folded id."""
    parts: dict[tuple[str, str], dict[str, None]] = {}
    name_words = _NAME_WORDS.union(roles)
    for table in export.tables.values():
        role = next((x for x in roles if x in table.canonical_columns), "")
        for header in table.header if role else ():
            words = split_words(header)
            if (
                header not in roles
                and words & name_words
                and words <= name_words | _NAME_QUALIFIERS
            ):
                pairs = zip(table.get_column(role), table.get_column(header), strict=True)
                for person, name in dict.fromkeys(pairs):
                    key = role, normalise_id(person).casefold()
                    parts.setdefault(key, {})[to_text(name)] = None
    return {key: " ".join(filter(None, names)) for key, names in parts.items()}


def _list_roster_texts(export: StudyExport, plans: Sequence[Anonymisation]) -> list[str]:
    """List the texts in people's rows, except in the columns that the analysis uses."""
    tables = [x for name, x in export.tables.items() if any(name in y.rosters for y in plans)]
    cleared = {name for plan in plans for name in plan.cleared_columns}
    return [
        cell
        for table in tables
        for name in table.header
        if name in cleared or name in table.extra_columns
        for cell in table.get_column(name)
        if isinstance(cell, str) and parse_boolean(cell) is None
    ]


def _list_unused_texts(study: Study, export: StudyExport, people: Sequence[str]) -> list[str]:
    """List the texts beside people's ids in the tables that are not exported."""
    keys = {person.casefold() for person in people}
    grids = [
        x for name in study.tables.keys() - {*export.tables, "Settings"} for x in study.tables[name]
    ]
    rows = [[normalise_id(cell) for cell in row] for grid in grids for row in grid.rows]
    return [text for row in rows if keys & {x.casefold() for x in row} for text in row]


def _draw_codes(role: str, ids: Sequence[str]) -> dict[str, str]:
    """Draw from the system's entropy source, so that no seed or order reproduces the codes."""
    base = len(_CODE_LETTERS)
    length = next(size for size in count(4) if base**size > 10 * len(ids))
    numbers = secrets.SystemRandom().sample(range(base**length), len(ids))
    return {
        name.casefold(): f"{role[0].upper()}-"
        + "".join(_CODE_LETTERS[number // base**digit % base] for digit in range(length))
        for name, number in zip(ids, numbers, strict=True)
    }


class _CellRedactor:
    def __init__(self, people: Sequence[str], descriptions: Sequence[str]) -> None:
        self._redact_text = Redactor(people, descriptions).redact_text
        self._ids: dict[str, str] = {}
        self._reserved: set[str] = set()
        self.changes: dict[str, str] = {}

    def redact_prose(self, cell: object) -> object:
        if isinstance(cell, str) and (redacted := self._redact_text(cell)) != cell:
            self.changes[cell] = redacted
            return redacted
        return cell

    def redact_id(self, cell: object) -> object:
        """Distinct ids stay distinct."""
        if not isinstance(cell, str) or (redacted := self._redact_text(cell)) == cell:
            return self._ids.get(to_text(cell).casefold(), cell)
        key = normalise_id(cell).casefold()
        if key not in self._ids:
            candidates = (
                f"{redacted} ({number})" if number > 1 else redacted for number in count(1)
            )
            self._ids[key] = next(x for x in candidates if x.casefold() not in self._reserved)
            self._reserved.add(self._ids[key].casefold())
            self.changes[cell] = self._ids[key]
        return self._ids[key]


def _anonymise_table(
    table: TableData, plans: Sequence[Anonymisation], codes: Codes, redactor: _CellRedactor
) -> TableData:
    header = table.canonical_columns
    fixed_count = len(header[: table.id_column_start])
    columns = []
    for index in range(len(header)):
        cells, name = [row[index] for row in table.rows], header[index] * (index < fixed_count)
        if name in codes:
            replacements = {x: codes[name].get(normalise_id(x).casefold()) for x in set(cells)}
            cells = [replacements[cell] for cell in cells]
        elif any(name in plan.cleared_columns for plan in plans):
            cells = [None] * len(cells)
        elif any(name in plan.prose_columns for plan in plans):
            cells = list(map(redactor.redact_prose, cells))
        elif not any(name in plan.keyword_columns for plan in plans):
            cells = list(map(redactor.redact_id, cells))
        columns.append(cells)
    header[fixed_count:] = [to_text(redactor.redact_id(x)) for x in header[fixed_count:]]
    rows = [list(row) for row in zip(*columns, strict=True)]
    return TableData(header, rows, id_column_start=table.id_column_start)
