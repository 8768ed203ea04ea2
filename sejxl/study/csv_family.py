"""Choose the paths of new CSV files that are read as one study."""

from pathlib import Path

from sejxl.core.errors import FileError
from sejxl.study.sources import find_csv_family
from sejxl.study.table_names import match_table_name


def reject_existing(*paths: Path) -> None:
    for path in paths:
        if path.exists():
            raise FileError(f"{path} already exists. Choose another name, or remove it first.")


def list_family_paths(path: Path, tables: list[str]) -> dict[str, Path]:
    """Return each table's file in the family of `path`, of which no member may exist yet."""
    source, members = find_csv_family(path)
    reject_existing(source.path, *members.values())
    prefix = "" if match_table_name(path.stem) else f"{source.name}_"
    return {
        name: path
        if members.get(match_table_name(name) or "") == path
        else path.with_name(f"{prefix}{name.lower()}{path.suffix}")
        for name in tables
    }
