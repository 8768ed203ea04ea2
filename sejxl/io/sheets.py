"""Open a workbook of any supported format as grids."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sejxl.core.errors import FileError, SejError
from sejxl.io.archive import Sheets
from sejxl.io.delimited import read_csv
from sejxl.io.ods import open_ods
from sejxl.io.xlsx import open_xlsx

CSV_SUFFIXES = (".csv", ".tsv", ".txt")


def _open_xls(path: Path) -> AbstractContextManager[Sheets]:
    from sejxl.io.xls import open_xls  # xlrd is slow to import

    return open_xls(path)


_WORKBOOK_READERS: dict[str, Callable[[Path], AbstractContextManager[Sheets]]] = {
    ".xlsx": open_xlsx,
    ".xlsm": open_xlsx,
    ".xls": _open_xls,
    ".ods": open_ods,
}


@contextmanager
def open_sheets(path: Path) -> Iterator[Sheets]:
    """The sheets of a workbook, or a CSV file as one sheet."""
    suffix = path.suffix.lower()
    with translate_read_errors(path):
        if suffix in CSV_SUFFIXES:
            yield Sheets({path.name: lambda: read_csv(path)})
        elif suffix in _WORKBOOK_READERS:
            with _WORKBOOK_READERS[suffix](path) as sheets:
                yield sheets
        else:
            raise FileError(
                f"sejxl does not read {suffix or 'such'} files. Save it as an Excel workbook "
                "(.xlsx) or as CSV."
            )


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    try:
        if path.stat().st_size == 0:
            raise FileError("the file is empty.")
        yield
    except SejError:
        raise
    except FileNotFoundError as error:
        raise FileError("there is no such file or directory.") from error
    except PermissionError as error:
        raise FileError(
            "the file is locked by another program, or you lack read permission."
        ) from error
    except Exception as error:
        # The libraries raise arbitrary exception types on a damaged file.
        raise FileError(
            f"the file is damaged, or is not really a {path.suffix.lower()} file. If it opens in "
            "Excel, save it again as .xlsx."
        ) from error
