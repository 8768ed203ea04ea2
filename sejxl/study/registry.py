"""The registry of study kinds, from which tables, settings and file formats are derived."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

import pandas as pd

from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_list
from sejxl.core.kinds import KIND_MODULES
from sejxl.core.options import Rules, get_option_defaults, get_option_rules
from sejxl.io.cells import format_cell, normalise_word, suggest_name, to_text
from sejxl.io.grid import Grid
from sejxl.study.kind import FileFormat, StudyKind, TableSpec
from sejxl.study.model import Study, TableSet
from sejxl.tables.levels import parse_level
from sejxl.tables.mapping import IGNORE, OWN_STUDY
from sejxl.tables.settings import read_settings

_SETTINGS = TableSpec("Settings", ("Setting",))
_registered_kinds: list[StudyKind] = []


class _Schema:
    def __init__(self, kinds: tuple[StudyKind, ...]) -> None:
        types = [kind.options_type for kind in kinds]
        self.rules = {name: x for each in types for name, x in get_option_rules(each).items()}
        self.defaults = {name: x for each in types for name, x in get_option_defaults(each).items()}
        self.tables = {x.name: x for x in (*(x for kind in kinds for x in kind.tables), _SETTINGS)}

    def parse_mapping(self, mapping: object) -> dict[str, str]:
        """Validate each meaning, and spell it as its table or column is spelt."""
        if mapping is None:
            return {}
        if not isinstance(mapping, Mapping):
            raise InputError.from_location("mapping", 'it must be a dict, as {"Vote": "mark"} is.')
        columns = (name for table in self.tables.values() for name in table.columns)
        names = [*self.tables, *columns, IGNORE, OWN_STUDY]
        known = {normalise_word(name): name for name in names}
        meanings = {}
        for name, value in mapping.items():
            text = to_text(value)
            meaning = text if text in names else known.get(normalise_word(text))
            if not meaning and not parse_level(value) and text.rstrip("%") not in ("0", "100"):
                raise InputError.from_location(
                    f"map {name}",
                    f"the meaning must be a table, a column, a level such as 5%, {OWN_STUDY} or "
                    f"{IGNORE}, not {format_cell(value)}.{suggest_name(text, names)}",
                )
            meanings[to_text(name)] = meaning or text
        return meanings

    def to_frames(self, study: Study) -> dict[str, pd.DataFrame]:
        frames = (kind.operations.to_frames(study) for kind in detect_kinds(study))
        return {name.lower(): frame for each in frames for name, frame in each.items()}


_build_schema = cache(_Schema)


@contextmanager
def register_kind(kind: StudyKind) -> Iterator[None]:
    """Register a further kind for the duration of the block."""
    _registered_kinds.append(kind)
    try:
        yield
    finally:
        _registered_kinds.remove(kind)


@cache
def _load_built_in_kinds() -> tuple[StudyKind, ...]:
    return tuple(import_module(module).KIND for module in KIND_MODULES.values())


def get_kinds() -> tuple[StudyKind, ...]:
    return (*_load_built_in_kinds(), *_registered_kinds)


def get_kind(name: str) -> StudyKind:
    kinds = {kind.name: kind for kind in get_kinds()}
    if name not in kinds:
        choices = format_list(kinds, conjunction="or")
        raise InputError.from_location("", f"kind must be {choices}, not {name!r}.")
    return kinds[name]


def get_rules() -> Rules:
    return _build_schema(get_kinds()).rules


def get_tables() -> Mapping[str, TableSpec]:
    return _build_schema(get_kinds()).tables


def get_main_table_names() -> list[str]:
    return [name for name, table in get_tables().items() if table.is_main]


def find_file_format(path: Path) -> FileFormat | None:
    file_formats = (each for kind in get_kinds() for each in kind.file_formats)
    if path.is_dir():
        return next((each for each in file_formats if each.is_study_directory(path)), None)
    return next((each for each in file_formats if path.suffix.lower() in each.suffixes), None)


def create_study(grids: Mapping[str, Grid | Sequence[Grid]], name: str = "") -> Study:
    schema, tables, problems = _build_schema(get_kinds()), TableSet(grids), Problems()
    values: dict[str, object] = {}
    for grid in tables.get("Settings", ()):
        for setting, value in read_settings(grid, schema.rules, problems).items():
            if values.setdefault(setting, value) != value:
                problems.add_error(grid.name, f"{setting} differs from an earlier Settings sheet.")
    mapping = {}
    try:
        mapping = schema.parse_mapping(values.pop("mapping", None))
    except InputError as error:
        problems += error.problems
    return Study(name, tables, schema, values, tuple(problems), mapping=tuple(mapping.items()))


def detect_kinds(study: Study) -> list[StudyKind]:
    kinds = [
        kind
        for kind in get_kinds()
        if any(table.is_main and table.name in study.tables for table in kind.tables)
    ]
    if not kinds:
        Problems(study.source_problems).raise_errors()
        names = format_list(get_main_table_names(), conjunction="or")
        raise InputError.from_location(
            "", f"there is nothing to analyse: no table of {names} was found."
        )
    return kinds
