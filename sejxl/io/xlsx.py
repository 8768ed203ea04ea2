"""Read .xlsx and .xlsm workbooks, in transitional or Strict OOXML.

openpyxl rejects Strict files, parses a sheet twice to give both formulas and stored values, and
creates an object for every formatted blank. It is used here for number formats and dates only.
"""

import datetime
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from xml.etree.ElementTree import Element, XMLPullParser, fromstring, iterparse
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from sejxl.io.archive import Sheets, check_archive, check_cell_count, has_sej_function
from sejxl.io.cells import UNCALCULATED
from sejxl.io.grid import CellRange, Grid

NAME_PREFIX = "SEJ."

_CHUNK_BYTES = 1 << 16
_BLANK_CELLS = re.compile(rb'(?:<c r="\w+" s="\d+" ?/>)+(?=<c r=|</row>)')
_CONTENT_TAG = re.compile(rb"<[vfi]")
_ESCAPED_CHARACTER = re.compile(r"_x(00[0-9A-Fa-f]{2})_")

Formula = tuple[CellRange, str]


@contextmanager
def open_xlsx(path: Path) -> Iterator[Sheets]:
    check_archive(path)
    with ZipFile(path) as archive:
        workbook = _Workbook(archive)
        loaders = {name: partial(workbook.load_grid, name) for name in workbook.sheets}
        yield Sheets(loaders, workbook.defined_names)


def iter_formulas(path: Path) -> Iterator[tuple[str, str]]:
    """The address and the text of every formula."""
    check_archive(path)
    with ZipFile(path) as archive:
        workbook = _Workbook(archive)
        for name in workbook.sheets:
            for (top, left, _, _), text in workbook.parse_sheet(name)[1]:
                yield f"{name}!{xl_rowcol_to_cell(top, left)}", f"={text}"


class _Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._members = {name.casefold().replace("\\", "/"): name for name in archive.namelist()}
        (part,) = (
            x for kind, x in self._read_relationships("").values() if kind == "officeDocument"
        )
        relationships, root = self._read_relationships(part), self._parse_part(part)
        self._parts = dict(relationships.values())
        self._namespace = root.tag.removesuffix("workbook")
        self._is_1904 = any(
            x.get("date1904") in ("1", "true") for x in root.iterfind("{*}workbookPr")
        )
        self.sheets: dict[str, tuple[str, bool]] = {}  # name: (part, is_hidden)
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            key = next((value for name, value in sheet.items() if name.endswith("}id")), "")
            kind, target = relationships.get(key, ("", ""))
            if kind == "worksheet":
                is_hidden = sheet.get("state", "visible") != "visible"
                self.sheets[_decode_escapes(sheet.attrib["name"])] = target, is_hidden
        self.defined_names = {
            name[len(NAME_PREFIX) :].capitalize(): x.text or ""
            for x in root.iterfind("{*}definedNames/{*}definedName")
            if (name := x.attrib["name"]).upper().startswith(NAME_PREFIX)
            and "localSheetId" not in x.attrib
        }

    def load_grid(self, name: str) -> Grid:
        rows, formulas = self.parse_sheet(name)
        ranges = [cell_range for cell_range, text in formulas if has_sej_function(text)]
        return Grid(rows, sheet=name, is_hidden=self.sheets[name][1], calculated_ranges=ranges)

    def parse_sheet(self, name: str) -> tuple[list[tuple[object, ...]], list[Formula]]:
        """The stored values up to the last non-empty row, and the formulas."""
        value_tag, formula_tag = f"{self._namespace}v", f"{self._namespace}f"
        get_date_converter = cache(self._get_date_converter)
        rows: list[tuple[object, ...]] = []
        formulas: list[Formula] = []
        shared_formulas: dict[str | None, str] = {}
        row_index, cell_count = -1, 0
        for row in self._iter_rows(self.sheets[name][0]):
            row_index = int(float(row.get("r", row_index + 2))) - 1
            values: list[object] = list(rows[row_index]) if row_index < len(rows) else []
            column = -1
            for cell in row:
                address, cell_type = cell.get("r"), cell.get("t", "n")
                column = _parse_column(address.rstrip("0123456789")) if address else column + 1
                text = cell.findtext(value_tag)
                value: object
                if cell_type == "inlineStr":
                    value = "".join(map(self._extract_text, cell)) or None
                elif not text:
                    value = None
                elif cell_type == "s":
                    value = self._strings[int(text)]
                elif cell_type == "n":
                    value = int(text) if text.lstrip("-").isdigit() else float(text)
                    if convert := get_date_converter(cell.get("s", "0")):
                        value = convert(value)
                elif cell_type == "b":
                    value = text in ("1", "true")
                else:
                    value = _parse_iso_date(text) if cell_type == "d" else _decode_escapes(text)
                if (formula := cell.find(formula_tag)) is not None:
                    source = formula.text or shared_formulas.get(formula.get("si"), "")
                    if formula.get("t") == "shared":
                        shared_formulas[formula.get("si")] = source
                    formulas.append((_get_formula_range(formula, row_index, column), source))
                    # A formula that evaluates to empty text has no value either, but has a type.
                    if value is None and cell_type != "str":
                        value = UNCALCULATED
                if value is not None:
                    if column != len(values):
                        values += [None] * (column - len(values))
                    values[column : column + 1] = (value,)
            if values:
                cell_count += len(values)
                check_cell_count(cell_count + row_index)
                rows += [()] * (row_index + 1 - len(rows))
                rows[row_index] = tuple(values)
        return rows, formulas

    def _iter_rows(self, part: str) -> Iterator[Element]:
        parser: XMLPullParser[Element] = XMLPullParser()
        row_tag = f"{self._namespace}row"
        with self._archive.open(self._members[part]) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                parser.feed(_strip_blanks(chunk))
                for _, element in parser.read_events():  # type: ignore[misc]
                    if element.tag == row_tag:  # type: ignore[union-attr]
                        yield element  # type: ignore[misc]
                        element.clear()  # type: ignore[union-attr]
        parser.close()

    @cached_property
    def _strings(self) -> list[str]:
        strings, item_tag = [], f"{self._namespace}si"
        with self._archive.open(self._members[self._parts["sharedStrings"]]) as stream:
            for _, element in iterparse(stream):
                if element.tag == item_tag:
                    strings.append(self._extract_text(element))
                    element.clear()
        return strings

    def _extract_text(self, element: Element) -> str:
        """The text of a plain or rich string, without its phonetic guide."""
        runs = element, *element.findall(f"{self._namespace}r")
        return _decode_escapes("".join(run.findtext(f"{self._namespace}t", "") for run in runs))

    @cached_property
    def _number_formats(self) -> dict[str, int | str]:
        """By style index: a format code, or the id of a built-in format."""
        if self._parts.get("styles") not in self._members:
            return {}
        root = self._parse_part(self._parts["styles"])
        custom_formats = root.iterfind("{*}numFmts/{*}numFmt")
        codes = {x.get("numFmtId"): x.get("formatCode", "") for x in custom_formats}
        ids = [x.get("numFmtId", "0") for x in root.iterfind("{*}cellXfs/{*}xf")]
        return {str(index): codes.get(key, int(key)) for index, key in enumerate(ids)}

    def _get_date_converter(self, style_index: str) -> Callable[[float], object] | None:
        code = self._number_formats.get(style_index, 0)
        # The built-in date formats start at 14, and a custom one has one of these letters.
        if code < 14 if isinstance(code, int) else not set("dmyhs") & set(code.lower()):
            return None
        from openpyxl.styles import numbers  # slow to import
        from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

        code = numbers.BUILTIN_FORMATS.get(code, "") if isinstance(code, int) else code
        epoch, is_duration = (
            MAC_EPOCH if self._is_1904 else WINDOWS_EPOCH,
            numbers.is_timedelta_format(code),
        )

        def convert_serial(serial: float) -> object:
            try:
                return from_excel(serial, epoch, is_duration)
            except (OverflowError, ValueError):
                return "#VALUE!"

        return convert_serial if numbers.is_date_format(code) else None

    def _parse_part(self, part: str) -> Element:
        return fromstring(self._archive.read(self._members[part]))

    def _read_relationships(self, part: str) -> dict[str, tuple[str, str]]:
        """By id: the last segment of the relationship's type, and the part that it targets."""
        directory, name = posixpath.split(part)
        return {
            x.attrib["Id"]: (
                posixpath.basename(x.attrib["Type"]),
                posixpath.normpath(posixpath.join("/", directory, x.attrib["Target"]))[
                    1:
                ].casefold(),
            )
            for x in self._parse_part(posixpath.join(directory, "_rels", f"{name}.rels"))
        }


def _strip_blanks(chunk: bytes) -> bytes:
    """Remove formatted blank cells and rows from a piece of sheet XML, before it is parsed."""
    start, end = chunk.find(b"<row r="), chunk.rfind(b"<row r=")
    if start < end and not _CONTENT_TAG.search(chunk, start, end):
        return chunk[:start] + chunk[end:]
    return _BLANK_CELLS.sub(b"", chunk)


@cache
def _parse_column(letters: str) -> int:
    return int(xl_cell_to_rowcol(f"{letters.upper()}1")[1])


def _get_formula_range(formula: Element, row: int, column: int) -> CellRange:
    if formula.get("t") == "array" and (reference := formula.get("ref")):
        bottom, right = xl_cell_to_rowcol(reference.rpartition(":")[2])
        return row, column, bottom, right
    return row, column, row, column


def _parse_iso_date(text: str) -> object:
    parser = datetime.datetime if "-" in text[:5] else datetime.time
    return parser.fromisoformat(text.removesuffix("Z"))


def _decode_escapes(text: str) -> str:
    return _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)
