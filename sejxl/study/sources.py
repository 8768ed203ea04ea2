"""Find the files that hold studies, and give each a unique name."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sejxl.core.errors import FileError
from sejxl.io.sheets import CSV_SUFFIXES
from sejxl.study.provenance import is_generated_workbook
from sejxl.study.registry import find_file_format, get_main_table_names
from sejxl.study.table_names import match_table_name

# The last two cannot be read, but must not be passed over in silence.
_SCANNED_SUFFIXES = (
    *(".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv"),
    *(".xlsb", ".numbers"),
)
_LAST_WORD = re.compile(r"(?:(.*?)[\s._-]+)?([^\s._-]+)")


@dataclass(frozen=True)
class Source:
    name: str
    path: Path


def find_sources(paths: Iterable[Path], output_directory: Path | None = None) -> list[Source]:
    """One source for each file, or family of files, in these files and directories."""
    sources: dict[Path, Source] = {}
    for argument in paths:
        for path in (
            _scan_directory(argument, output_directory and output_directory.resolve())
            if argument.is_dir()
            else [argument]
        ):
            source = _resolve_source(path)
            sources.setdefault(source.path.resolve(), source)
    return _disambiguate_names(sources)


def find_csv_family(path: Path) -> tuple[Source, dict[str, Path]]:
    """The study that a CSV file belongs to, and those of its files that are named after a table.

    A family is `flood.csv` or `flood_answers.csv` with `flood_items.csv`, or `answers.csv` with
    `items.csv`.
    """
    prefix, table = _split_table_suffix(path)
    files: dict[str, Path] = {}
    unsuffixed_file = None
    for other in sorted(
        path.parent.glob(f"{_to_caseless_glob(prefix)}*{_to_caseless_glob(path.suffix)}")
    ):
        other_prefix, other_table = _split_table_suffix(other)
        if other_prefix.casefold() == prefix.casefold():
            if other_table:
                files.setdefault(other_table, other)
            else:
                unsuffixed_file = other
    if table:
        files[table] = path
    main_tables = [name for name in get_main_table_names() if name in files]
    if not table or (unsuffixed_file and not main_tables):
        extras = {name: file for name, file in files.items() if name not in get_main_table_names()}
        return Source(prefix, unsuffixed_file or path), extras
    main = files[main_tables[0]] if main_tables else path
    return Source(prefix or main.stem, main), files


def _to_caseless_glob(text: str) -> str:
    """A glob pattern for this text in any letter case."""
    return "".join(
        f"[{c.lower()}{c.upper()}]" if c.isascii() and c.isalpha() else "?" for c in text
    )


def _split_table_suffix(path: Path) -> tuple[str, str | None]:
    parts = _LAST_WORD.fullmatch(path.stem)
    table = match_table_name(parts[2]) if parts else None
    return (parts[1] or "", table) if parts and table else (path.stem, None)


def _resolve_source(path: Path) -> Source:
    if file_format := find_file_format(path):
        with suppress(FileError, OSError):  # reading it will report that
            path = file_format.find_main_file(path)
    if path.suffix.lower() in CSV_SUFFIXES and path.is_file():
        return find_csv_family(path)[0]
    return Source(path.resolve().name if path.is_dir() else path.stem, path)


def _scan_directory(directory: Path, output_directory: Path | None) -> Iterator[Path]:
    for parent, subdirectories, names in os.walk(directory):
        parent_path = Path(parent)
        if find_file_format(parent_path):
            subdirectories.clear()
            yield parent_path
            continue
        subdirectories[:] = sorted(
            name
            for name in subdirectories
            if name[0] != "." and (parent_path / name).resolve() != output_directory
        )
        for name in sorted(names, key=str.casefold):
            path = parent_path / name
            is_supported = (
                path.suffix.lower() in _SCANNED_SUFFIXES or find_file_format(path)
            ) and not name.startswith(("~$", "."))
            if is_supported and not is_generated_workbook(path):
                yield path


def _disambiguate_names(sources: dict[Path, Source]) -> list[Source]:
    """Where names collide, the path from the common directory; with the extension if need be."""
    names = {path: source.name for path, source in sources.items()}
    try:
        root = Path(os.path.commonpath([path.parent for path in sources]))
    except ValueError:  # none, or on different drives
        root = None
    for with_suffix in (False, True):
        name_counts = Counter(name.casefold() for name in names.values())
        for path, name in names.items():
            if name_counts[name.casefold()] > 1:
                relative = path.relative_to(root) if root else path
                names[path] = (relative if with_suffix else relative.with_suffix("")).as_posix()
    return [Source(names[path], source.path) for path, source in sources.items()]
