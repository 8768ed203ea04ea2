"""Text files."""

import logging
from pathlib import Path

from sejxl.core import limits
from sejxl.core.errors import FileError

# An unreadable file gets our own message, with its name.
logging.getLogger("bs4").addHandler(logging.NullHandler())


def read_text(path: Path) -> str:
    """A file in one of the encodings that Excel, Notepad and EXCALIBUR save."""
    from bs4.dammit import UnicodeDammit  # slow to load, and workbooks do not need it

    limits.check_limit(limits.TEXT_BYTES, path.stat().st_size, "bytes of text")
    # A byte-order mark wins, then this order. Statistical detection garbles short UTF-8.
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if decoded is None or "\0" in decoded:
        raise FileError("the file is not readable text. Save it as CSV UTF-8, or as a workbook.")
    return decoded
