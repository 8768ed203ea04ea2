"""Carries a formula's arguments from LibreOffice to the sejxl worker, and the result back.

Basic starts this in a Python that has `uno`, which may be old and has none of sejxl's libraries,
and connects to the pipe that the last command-line argument names.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import uno
import unohelper
from com.sun.star.bridge import XInstanceProvider
from com.sun.star.lang import XEventListener
from com.sun.star.script.provider import XScript

# Filled in on installation.
COMMAND: list[str] = []
LOG = ""

CONNECT_TIMEOUT_SECONDS = 60
DATE_CELLS = 2  # com.sun.star.sheet.CellFlags.DATETIME
DAY_ZERO = datetime(1899, 12, 30)
ERRORS = {
    503: "#NUM!",
    519: "#VALUE!",
    521: "#NULL!",
    524: "#REF!",
    525: "#NAME?",
    532: "#DIV/0!",
    32767: "#N/A",
}
# A range larger than this, such as A:E, is read only as far as the sheet is in use.
MAX_UNTRIMMED_CELLS = 10_000
# LibreOffice points these at its own Python.
HOST_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")

_workers: list[subprocess.Popen[bytes]] = []


def calculate_formula(name: str, arguments: tuple[Any, ...]) -> Any:
    # Reading a range can calculate other SEJ formulas, so it must end before the request starts.
    request = (
        name,
        [_read_range(value) if hasattr(value, "Spreadsheet") else value for value in arguments],
    )
    for _attempt in range(2):
        try:
            if not _workers:
                _workers.append(_start_worker())
            return _to_basic_value(_send_request(_workers[0], request))
        except (OSError, EOFError, pickle.UnpicklingError):
            _stop_workers()
    return (
        "#SEJ sejxl's Python did not start, or stopped during this calculation. "
        "Run 'sejxl addin doctor --host libreoffice' in a terminal."
    )


def _read_range(cells: Any) -> dict[str, Any]:
    sheet, area = cells.Spreadsheet, cells.RangeAddress
    top, left = area.StartRow, area.StartColumn
    if (area.EndRow - top + 1) * (area.EndColumn - left + 1) > MAX_UNTRIMMED_CELLS:
        cursor = sheet.createCursor()
        cursor.gotoEndOfUsedArea(False)
        used = cursor.RangeAddress
        right = max(left, min(area.EndColumn, used.EndColumn))
        bottom = max(top, min(area.EndRow, used.EndRow))
        cells = sheet.getCellRangeByPosition(left, top, right, bottom)
    rows = [list(row) for row in cells.getDataArray()]
    for r, row in enumerate(rows):
        while None in row:
            c = row.index(None)
            row[c] = ERRORS.get(cells.getCellByPosition(c, r).getError(), "#VALUE!")
    # Calc turns a typed 1/2 into a date, which must not pass for a number.
    for dates in cells.queryContentCells(DATE_CELLS).RangeAddresses:
        for row in rows[dates.StartRow - top : dates.EndRow - top + 1]:
            for c in range(dates.StartColumn - left, dates.EndColumn - left + 1):
                with contextlib.suppress(OverflowError):
                    row[c] = DAY_ZERO + timedelta(days=row[c])
    return {"rows": rows, "sheet": sheet.Name, "top": top, "left": left}


def _start_worker() -> subprocess.Popen[bytes]:
    """The worker reads until its input closes, so it ends with LibreOffice, even after a crash."""
    with Path(LOG).open("wb") as messages:
        return subprocess.Popen(
            COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=messages,
            cwd=Path(LOG).parent,
            env={key: value for key, value in os.environ.items() if key not in HOST_VARIABLES},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def _send_request(worker: Any, request: object) -> Any:
    pickler = pickle.Pickler(worker.stdin, protocol=4)
    pickler.fast = True  # no memoisation, which would take most of the time
    pickler.dump(request)
    worker.stdin.flush()
    return pickle.load(worker.stdout)


def _to_basic_value(result: object) -> object:
    """Wrapped like this, rows reach Basic as the two-dimensional array that Calc needs."""
    if not isinstance(result, tuple):
        return result
    wrapper = uno.createUnoStruct("com.sun.star.script.ArrayWrapper")
    wrapper.IsZeroIndex, wrapper.Array = True, uno.Any("[][]any", result)
    return wrapper


def _stop_workers() -> None:
    while _workers:
        with contextlib.suppress(OSError), _workers.pop() as worker:
            worker.kill()


class Service(unohelper.Base, XInstanceProvider, XScript, XEventListener):
    """The object that Basic calls. UNO's interfaces fix the method names."""

    def __init__(self) -> None:
        self.disconnected = threading.Event()

    def getInstance(self, _name: str) -> Service:
        return self

    def invoke(self, parameters: tuple[Any, ...], *_: object) -> tuple[Any, ...]:
        return calculate_formula(*parameters), (), ()

    def disposing(self, _event: object) -> None:
        self.disconnected.set()


def serve_pipe(pipe_name: str) -> None:
    """Serve one connection, which ends with LibreOffice."""
    create_service = uno.getComponentContext().ServiceManager.createInstance
    acceptor = create_service("com.sun.star.connection.Acceptor")
    timer = threading.Timer(CONNECT_TIMEOUT_SECONDS, acceptor.stopAccepting)
    timer.start()
    connection = acceptor.accept(f"pipe,name={pipe_name}")
    timer.cancel()
    acceptor.stopAccepting()
    if connection:
        service = Service()
        factory = create_service("com.sun.star.bridge.BridgeFactory")
        factory.createBridge("", "urp", connection, service).addEventListener(service)
        service.disconnected.wait()
        _stop_workers()


if __name__ == "__main__":
    serve_pipe(sys.argv[-1])
