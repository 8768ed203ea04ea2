"""The two points at which XlsxWriter accepts XML that was built as text.

XlsxWriter makes several method calls for every cell and chart element, which is most of the time
of a run. It still builds the package, the styles and all else. Only this module overrides its
private methods.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from xlsxwriter.chart import Chart
from xlsxwriter.worksheet import Worksheet

MAX_TEXT_LENGTH = 32_767
_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LIKE_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def replace_illegal_characters(text: str) -> str:
    """Replace the characters that XML cannot hold by spaces."""
    return _ILLEGAL_IN_XML.sub(" ", text)


def escape_text(text: str) -> str:
    text = replace_illegal_characters(text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@lru_cache(maxsize=1 << 16)
def encode_text_cell(text: str) -> str:
    """The XML of a cell after `<c` and its style."""
    if text.isalnum() and len(text) <= MAX_TEXT_LENGTH:
        return f' t="inlineStr"><is><t>{text}</t></is></c>'
    escaped = _LIKE_ESCAPE.sub("_x005F_", escape_text(text[:MAX_TEXT_LENGTH]))
    space = ' xml:space="preserve"' if escaped != escaped.strip() or "\n" in escaped else ""
    return f' t="inlineStr"><is><t{space}>{escaped}</t></is></c>' if text else "/>"


def get_cell_prefix(cell_format: Any) -> str:
    return f'<c s="{cell_format._get_xf_index()}"' if cell_format else "<c"


class RawChart(Chart):  # type: ignore[misc]
    def __init__(self, xml: str, width: int, height: int) -> None:
        super().__init__()
        self._xml, self.width, self.height = xml, width, height
        self.series = [None]  # a chart without series is rejected

    def _set_default_properties(self) -> None:
        pass  # slow, and unused

    def _assemble_xml_file(self) -> None:
        self._xml_declaration()
        self.fh.write(self._xml)
        self._xml_close()


class RawSheet(Worksheet):  # type: ignore[misc]
    """A worksheet that can end in rows given as XML, which are consumed when it is saved."""

    _raw_rows: Iterable[tuple[float, str]] = ()
    dim_rowmax: int
    _raw_top = 1 << 20

    def set_raw_rows(
        self, top: int, size: Sequence[int], rows: Iterable[tuple[float, str]]
    ) -> None:
        """`size` is (row count, column count); a row is (height or 0, the XML of its cells)."""
        if self._check_dimensions(top + size[0] - 1, max(size[1] - 1, 0)):
            raise ValueError(f"{size} cells from row {top} exceed the size of a sheet")
        self._raw_top, self._raw_rows = top, rows
        self._check_dimensions(top, 0)

    def _write_rows(self) -> None:
        if max(self.table, default=-1) >= self._raw_top:
            raise ValueError(f"cells were written at or below the raw rows of {self.name}")
        self.dim_rowmax = min(self.dim_rowmax, self._raw_top - 1)
        super()._write_rows()
        self.fh.writelines(self._iter_raw_rows())

    def _iter_raw_rows(self) -> Iterator[str]:
        for number, (height, cells) in enumerate(self._raw_rows, self._raw_top + 1):
            attributes = f' ht="{height:g}" customHeight="1"' if height else ""
            yield f'<row r="{number}"{attributes}>{cells}</row>'
