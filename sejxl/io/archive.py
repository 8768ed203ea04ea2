"""Types and size checks that the workbook readers share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZipFile

from sejxl.core import limits
from sejxl.core.errors import FileError
from sejxl.io.grid import Grid

COMPOUND_FILE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_SEJ_CALL = re.compile(r"(?<![A-Z0-9])SEJ_\w+\s*\(", re.IGNORECASE)
PASSWORD_MESSAGE = "the file is protected by a password. Open it, and save a copy without one."


@dataclass(frozen=True)
class Sheets:
    """A workbook's sheets by name, each loaded on demand."""

    load: Mapping[str, Callable[[], Grid]]
    # The reference of each defined name SEJ.Table, by table name.
    defined: Mapping[str, str] = field(default_factory=dict)


def check_archive(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(4) == COMPOUND_FILE_SIGNATURE:
            if "EncryptedPackage".encode("utf-16-le") in path.read_bytes():
                raise FileError(PASSWORD_MESSAGE)
            raise FileError(
                "the file is protected by a password, or is an old .xls file under another name. "
                "Open it, and save it as .xlsx without a password."
            )
    with ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.check_limit(limits.UNPACKED_BYTES, size, "bytes when unpacked")


def check_cell_count(cell_count: int) -> None:
    limits.check_limit(limits.SHEET_CELLS, cell_count, "cells on one sheet")


def has_sej_function(formula: str) -> bool:
    return bool(_SEJ_CALL.search(formula))


def collect_rows(rows: Iterable[Sequence[object]]) -> list[Sequence[object]]:
    """Collect a sheet's rows up to the last non-empty one; enforce `limits.SHEET_CELLS`."""
    collected: list[Sequence[object]] = []
    cell_count = row_count = 0
    for row in rows:
        is_filled = row.count(None) < len(row)
        collected.append(row if is_filled else ())
        row_count = len(collected) if is_filled else row_count
        cell_count += len(row) + 1
        check_cell_count(cell_count)
    return collected[:row_count]
