"""Record the source of a generated document, and detect whether it has been edited since."""

import hashlib
import io
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

RESULTS_SUFFIX, OUTDATED_SUFFIX = ".results.xlsx", ".outdated.xlsx"
# Document categories, which survive editing. That of results is followed by their source key.
RESULTS_CATEGORY, SUMMARY_CATEGORY = "sejxl results", "sejxl summary"

_CHECKSUM_PART = "docProps/sejxl.xml"
_READ_ERRORS = (OSError, BadZipFile, KeyError, RuntimeError, EOFError, zlib.error)


def compute_source_key(source: Path, output_directory: Path, part: str = "") -> str:
    """Identify a source without disclosing its path; moving both paths together keeps the key."""
    try:
        path = os.path.relpath(source.resolve(), output_directory.resolve())
    except ValueError:  # on different drives
        path = str(source.resolve())
    texts = (Path(os.path.normcase(path)).as_posix(), part)
    return "-".join(hashlib.sha256(ascii(text).encode()).hexdigest()[:16] for text in texts)


def add_checksum(document: bytes, source_key: str) -> bytes:
    """Append to an .xlsx or .docx document a hash of its source key and all its parts."""
    with ZipFile(buffer := io.BytesIO(document), "a") as archive:
        archive.writestr(_CHECKSUM_PART, _compute_checksum(archive, source_key))
    return buffer.getvalue()


def is_unedited(path: Path, source_key: str) -> bool:
    """Return whether sejxl wrote the file from this source, and nothing has changed it."""
    with suppress(*_READ_ERRORS), ZipFile(path) as archive:
        return archive.read(_CHECKSUM_PART) == _compute_checksum(archive, source_key)
    return False


def read_source_key(path: Path) -> str:
    match = re.search(rf">{RESULTS_CATEGORY} ([0-9a-f-]+)<", _read_properties(path))
    return match[1] if match else ""


def is_generated_workbook(path: Path) -> bool:
    """Return whether a file is a results workbook or a summary, edited or not."""
    properties = _read_properties(path) if path.suffix.lower() == ".xlsx" else ""
    if path.name.endswith((RESULTS_SUFFIX, OUTDATED_SUFFIX)) and "Written by sejxl" in properties:
        return True  # of a version that set no category
    return f">{RESULTS_CATEGORY}" in properties or f">{SUMMARY_CATEGORY}" in properties


def _read_properties(path: Path) -> str:
    with suppress(*_READ_ERRORS), ZipFile(path) as archive, archive.open("docProps/core.xml") as x:
        return x.read(100_000).decode(errors="replace")
    return ""


def _compute_checksum(archive: ZipFile, source_key: str) -> bytes:
    # The archive's directory has each part's CRC, so nothing needs to be decompressed.
    parts = [
        (x.filename, x.CRC, x.file_size) for x in archive.infolist() if x.filename != _CHECKSUM_PART
    ]
    digest = hashlib.sha256(ascii([source_key, sorted(parts)]).encode())
    return f'<?xml version="1.0"?><sha256>{digest.hexdigest()}</sha256>'.encode()
