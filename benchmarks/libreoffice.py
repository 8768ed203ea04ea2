"""A real, headless LibreOffice with the add-in installed in a profile of its own.

    with LibreOffice() as office, office.open(path) as book:   # or the `libreoffice` fixture
        book.set("Answers!C7", 12.5)
        book.result("SEJ_WEIGHTS")

An address is "Sheet!A1", "Sheet!A1:C9" or, for all of a sheet, "Sheet"; sheet names take no quotes.
"""

import json
import re
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from sejxl.hosts import libreoffice as host


def trim_blank_cells(rows):
    """Rows without the blank rows below and the blank columns to the right."""
    filled = [(r, c) for r, row in enumerate(rows) for c, v in enumerate(row) if v is not None]
    height, width = (max((index[axis] + 1 for index in filled), default=0) for axis in (0, 1))
    return [row[:width] for row in rows[:height]]


class Book:
    def __init__(self, office, book_index):
        self._send = lambda action, *arguments: office.send_request(action, book_index, *arguments)
        self._formulas = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._send("close_book")

    def sheets(self):
        return self._send("list_sheets")

    def set(self, address, value):
        """Put a value, or a list of rows from this cell on, adding the sheet if it is missing."""
        self._send("set_values", address, value if isinstance(value, list) else [[value]])

    def type(self, address, text):
        """Type into one cell as a user would: "=1/0" is a formula, "2020-01-02" a date."""
        self._formulas = None
        self._send("type_text", address, text)

    def enter(self, address, formula):
        """Enter an array formula, in Calc's syntax: "=SEJ_SCORES($Answers.A1:E9;$Items.A1:B5)"."""
        self._formulas = None
        self._send("enter_formula", address, formula)

    def get(self, address):
        """The rows at an address, trimmed: a blank is None and an error is its text."""
        rows = self._send("get_values", address)
        return trim_blank_cells([[None if value == "" else value for value in row] for row in rows])

    def formulas(self):
        """Every distinct SEJ formula, by the block that it fills."""
        self._formulas = self._formulas or self._send("list_formulas")
        return self._formulas

    def result(self, function):
        """What the first formula that uses this function shows."""
        addresses = [
            address
            for address, text in self.formulas().items()
            if re.search(rf"(?i){function}\(", text)
        ]
        return self.get(addresses[0])

    def recalculate(self):
        """Recalculate everything. An edit needs no call: it recalculates what depends on it."""
        self._send("recalculate_all")

    def save_as(self, path):
        """Save a copy as .xlsx, .xls, .ods or .pdf."""
        self._send("save_as", Path(path).resolve().as_uri())
        return Path(path)


class LibreOffice:
    def __init__(self, profile=None):
        """Start on a profile as it stands or, by default, on a new one that has the add-in."""
        self._temporary_directory = tempfile.TemporaryDirectory(
            prefix="sejxl-", ignore_cleanup_errors=True
        )
        self.profile = Path(profile or self._temporary_directory.name)
        if profile is None:
            host.install_addin(self.profile)
        pipe = f"sejxl{uuid.uuid4().hex}"
        self._office = subprocess.Popen(
            [*host.build_headless_command(self.profile), f"--accept=pipe,name={pipe};urp;"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._driver = subprocess.Popen(
            [*host.find_uno_command(), Path(__file__).with_name("libreoffice_driver.py"), pipe],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # LibreOffice may drop the connection before it has answered.
        with self._driver, suppress(RuntimeError):
            self.send_request("terminate_office", None)
        try:
            self._office.wait(30)
        finally:
            self._office.kill()
            self._temporary_directory.cleanup()

    def send_request(self, action, book, *arguments):
        print(json.dumps([action, book, arguments]), file=self._driver.stdin, flush=True)
        reply = json.loads(self._driver.stdout.readline() or '{"error": "the driver has ended"}')
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["result"]

    def open(self, path=None):
        """Open a workbook, or a new one, for use in a `with` block."""
        url = Path(path).resolve().as_uri() if path else "private:factory/scalc"
        return Book(self, self.send_request("open_book", None, url))

    def convert(self, source, target):
        """Save a workbook as LibreOffice does, in the format of the target's suffix."""
        with self.open(source) as book:
            return book.save_as(target)
