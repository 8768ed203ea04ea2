"""File names that are valid and distinct on every system."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count

from pathvalidate import sanitize_filename

_MAX_STEM_BYTES = 150


def iter_stems(name: str) -> Iterator[str]:
    """Yield the sanitised `name`, and then that stem with " (2)", " (3)" and so on."""
    stem = sanitize_filename(name.rstrip(), "_", max_len=_MAX_STEM_BYTES, fs_encoding="utf-8")
    # A leading "." or "~" would hide the file from a directory scan, and "-" reads as an option.
    if not stem or stem[0] in ".~-":
        stem = f"_{stem[1:]}"
    yield stem
    yield from (f"{stem} ({number})" for number in count(2))


def create_stems(names: Iterable[str]) -> list[str]:
    stems: dict[str, str] = {}
    for name in names:
        stem = next(x for x in iter_stems(name) if normalise_file_name(x) not in stems)
        stems[normalise_file_name(stem)] = stem
    return list(stems.values())


def normalise_file_name(file_name: str) -> str:
    """Return a key that is equal for names that some file system treats as one."""
    return unicodedata.normalize("NFKC", file_name).upper().casefold()
