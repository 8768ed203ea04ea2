"""Atomic file writes."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sejxl.core.errors import FileError


@contextmanager
def _replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    temporary_path = path.with_name(f".{path.name[:100]}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        raise FileError(
            f"{path} could not be written: {_describe_os_error(error, path)}"
        ) from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    with _replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def write_new_file(path: Path, content: bytes) -> None:
    """Write a file that the user will edit; raise FileError if `path` exists."""
    if path.exists():
        raise FileError(f"{path} already exists. Choose another name, or remove it first.")
    write_atomically(path, content)


def _describe_os_error(error: OSError, path: Path) -> str:
    if error.errno == errno.ENOSPC:
        return "the disk is full."
    if isinstance(error, PermissionError) and path.is_file():
        return "it is open in Excel or another program, or is read-only. Close it and try again."
    return f"{error.strerror or error}."
