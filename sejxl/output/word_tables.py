"""Lay a display table out as WordprocessingML tables that are one page wide.

The XML is built as text, since python-docx's cell objects take seconds for a long table.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from docx.oxml.ns import nsdecls

from sejxl.output.book import COLOURS, HEAT_MAP, RULE, TINTS, compute_column_width
from sejxl.output.display import DisplayRow, DisplayTable
from sejxl.output.numbers import format_number
from sejxl.output.raw_xml import escape_text
from sejxl.output.report import Section

# The workbook holds the rest of a longer table.
MAX_ROWS = {"answer": 5000, "evidence": 500, "appendix": 500}
_MAX_COLUMN_BLOCKS = 8
# Widths are in twips (1/20 point).
_PAGE_WIDTH = 9648
_CHARACTER_WIDTH = 102  # of DejaVu Sans, the widest usual substitute for the font
_PADDING = 60
_MIN_TEXT_WIDTH = 14 * _CHARACTER_WIDTH
_MAX_MEAN_LINES = 3.5
_UNBROKEN_ROWS = 14  # a table this short stays on one page

TABLE_STYLE_XML = f"""
<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="ReportTable">
  <w:name w:val="Report Table"/><w:basedOn w:val="TableNormal"/>
  <w:tblPr>
    <w:tblBorders>
      <w:bottom w:val="single" w:sz="6" w:color="{COLOURS["main"][1:]}"/>
      <w:insideH w:val="single" w:sz="4" w:color="{RULE[1:]}"/>
    </w:tblBorders>
    <w:tblCellMar>
      <w:top w:w="25" w:type="dxa"/><w:left w:w="{_PADDING}" w:type="dxa"/>
      <w:bottom w:w="25" w:type="dxa"/><w:right w:w="{_PADDING}" w:type="dxa"/>
    </w:tblCellMar>
  </w:tblPr>
  <w:tblStylePr w:type="firstRow">
    <w:rPr><w:b/><w:color w:val="FFFFFF"/></w:rPr>
    <w:tcPr><w:shd w:val="clear" w:color="auto" w:fill="{COLOURS["main"][1:]}"/></w:tcPr>
  </w:tblStylePr>
  <w:tblStylePr w:type="lastRow"><w:rPr><w:b/></w:rPr></w:tblStylePr>
</w:style>"""


@dataclass(frozen=True)
class _Layout:
    """The columns of one Word table. The text of `note_column` gets a line of its own in a row."""

    columns: Sequence[int]
    widths: Sequence[int]
    note_column: int | None


def build_tables(section: Section, table: DisplayTable) -> Iterator[tuple[str, str]]:
    """Yield (caption, XML) for each group of rows and each block of columns."""
    rows = table.rows[: MAX_ROWS[section.part]]
    if not rows:
        return
    groups: dict[str, list[DisplayRow]] = {}
    for row in rows:
        groups.setdefault(row.group, []).append(row)
    layouts = _split_columns(table, rows, section.heat_map)
    is_truncated = len(rows) < len(table.rows) or len(layouts) > _MAX_COLUMN_BLOCKS
    for group, members in groups.items():
        totals = [x for x in table.totals if x.group == group or len(groups) == 1][-1:]
        for number, layout in enumerate(layouts[:_MAX_COLUMN_BLOCKS], 1):
            caption = section.title
            if group and len(groups) > 1:
                caption += f", {section.group_by.replace('_', ' ')} {group}"
            caption += f" (part {number} of {len(layouts)})" * (len(layouts) > 1)
            caption += ". The beginning only; the results workbook has the rest." * is_truncated
            yield caption, _build_table_xml(table, layout, members, totals, section.heat_map)


def _format_row(table: DisplayTable, row: DisplayRow) -> list[str]:
    return [
        x if isinstance(x, str) else format_number(x, table.get_number_format(row, index, x))
        for index, x in enumerate(row.values)
    ]


def _measure_texts(texts: Iterable[str]) -> float:
    return (compute_column_width(texts, 4) - 1.6) * _CHARACTER_WIDTH + 2 * _PADDING


def _split_columns(
    table: DisplayTable, rows: Sequence[DisplayRow], is_heat_map: bool
) -> list[_Layout]:
    """Blocks of columns that each fit a page, and start with the same label columns."""
    totals = [["", *_format_row(table, row)[1:]] for row in table.totals]
    columns = list(zip(*(_format_row(table, row) for row in rows), *totals, strict=True))
    minimums, preferred = [], []  # without a break inside a word, and without any line break
    for index, (heading, cells) in enumerate(zip(table.header, columns, strict=True)):
        word_width = _measure_texts(word[:22] for cell in set(cells) for word in cell.split())
        heading_width = 1.08 * _measure_texts(word[:22] for word in heading.split())
        full_width, indent = _measure_texts(cells), _get_indent(table, index)
        minimums.append(
            indent + max(word_width, heading_width, min(full_width / 2, _MIN_TEXT_WIDTH))
        )
        preferred.append(max(minimums[-1], indent + full_width, 0.6 * _measure_texts([heading])))

    if is_heat_map:
        width = max(compress(preferred, table.is_numeric), default=0)
        preferred = np.where(table.is_numeric, width, preferred).tolist()
    indices = list(range(len(columns)))
    lengths = [_CHARACTER_WIDTH * sum(map(len, cells)) / len(cells) for cells in columns]
    longest = max(indices, key=lambda index: lengths[index])
    available = max(_PAGE_WIDTH - sum(minimums), 0) + minimums[longest]
    note_column = longest if longest and lengths[longest] > _MAX_MEAN_LINES * available else None
    indices = [index for index in indices if index != note_column]
    label_count = next((index for index in indices if table.is_numeric[index]), 1)
    repeated = indices[: min(max(label_count, 1), 3 if is_heat_map else 1)]
    blocks = [list(repeated)]
    for index in indices[len(repeated) :]:
        if sum(minimums[x] for x in (*blocks[-1], index)) > _PAGE_WIDTH:
            blocks.append(list(repeated))
        blocks[-1].append(index)
    # Where they fit, blocks of equal size look better than a short last one.
    even = [[*repeated, *x.tolist()] for x in np.array_split(indices[len(repeated) :], len(blocks))]
    if all(sum(minimums[x] for x in block) <= _PAGE_WIDTH for block in even):
        blocks = even
    layouts: list[_Layout] = []
    for block in blocks:
        low, high = (np.take(widths, block) for widths in (minimums, preferred))
        if high.sum() > _PAGE_WIDTH:
            widths = low + (high - low) * (_PAGE_WIDTH - low.sum()) / (high - low).sum()
        else:
            widths = high * min(_PAGE_WIDTH / high.sum(), 1.8 if note_column is None else np.inf)
        layouts.append(
            _Layout(block, widths.astype(int).tolist(), None if layouts else note_column)
        )
    return layouts


def _get_indent(table: DisplayTable, index: int) -> int:
    """Keep text off the right-aligned numbers on its left."""
    return _PADDING * (index > 0 and table.is_numeric[index - 1] and not table.is_numeric[index])


def _get_fill(row: DisplayRow, value: object, is_heat_map: bool) -> str:
    if not is_heat_map or not isinstance(value, int | float):
        return TINTS[row.colour][1:] if row.colour else ""
    channels = bytes.fromhex(str(HEAT_MAP["max_color" if value > 0 else "min_color"])[1:])
    return bytes(round(255 - (255 - x) * min(abs(value), 1)) for x in channels).hex()


def _build_cell_xml(text: str, widths: Sequence[int], cell_style: str, paragraph_style: str) -> str:
    span = f'<w:gridSpan w:val="{len(widths)}"/>' * (len(widths) > 1)
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{sum(widths)}" w:type="dxa"/>{span}{cell_style}</w:tcPr>'
        f'<w:p><w:pPr><w:pStyle w:val="TableText"/>{paragraph_style}</w:pPr>'
        f'<w:r><w:t xml:space="preserve">{escape_text(text)}</w:t></w:r></w:p></w:tc>'
    )


def _build_table_xml(
    table: DisplayTable,
    layout: _Layout,
    rows: Sequence[DisplayRow],
    totals: Sequence[DisplayRow],
    is_heat_map: bool,
) -> str:
    lines, all_rows = [], [DisplayRow(table.header), *rows, *totals]
    for number, row in enumerate(all_rows):
        texts, remaining = _format_row(table, row), len(all_rows) - number - 1
        note = texts[layout.note_column] if number and layout.note_column else ""
        # A short table stays on one page, and no page starts or ends with a single row.
        is_kept = remaining > 0 and (len(rows) <= _UNBROKEN_ROWS or number < 3 or remaining < 3)
        # The label of a total spans the empty cells after it.
        filled = (n for n, index in enumerate(layout.columns) if n and texts[index])
        span = next(filled, len(layout.columns)) if number > len(rows) else 1
        cells = []
        for start in (0, *range(span, len(layout.columns))):
            index, widths = (
                layout.columns[start],
                layout.widths[start : start + 1 if start else span],
            )
            fill = _get_fill(row, row.values[index], is_heat_map)
            cell_style = '<w:tcBorders><w:bottom w:val="nil"/></w:tcBorders>' * bool(note)
            shading = f'<w:shd w:val="clear" w:color="auto" w:fill="{fill}"/>' * bool(fill)
            cell_style += shading
            paragraph_style = "<w:keepNext/>" * (is_kept or bool(note))
            if indent := _get_indent(table, index):
                paragraph_style += f'<w:ind w:left="{indent}"/>'
            elif table.is_numeric[index] and len(widths) == 1:
                paragraph_style += '<w:jc w:val="right"/>'
            cells.append(_build_cell_xml(texts[index], widths, cell_style, paragraph_style))
        lines.append("<w:tblHeader/>" * (number == 0) + f"</w:trPr>{''.join(cells)}")
        if note:
            border = f'<w:tcBorders><w:top w:val="nil"/></w:tcBorders>{shading}'
            paragraph_style = "<w:keepNext/>" * is_kept + f'<w:ind w:left="{layout.widths[0]}"/>'
            lines.append(
                f"</w:trPr>{_build_cell_xml(note, layout.widths, border, paragraph_style)}"
            )
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in layout.widths)
    # With unsplittable rows, LibreOffice can drop the rest of a table at a page break.
    row_style = "<w:cantSplit/>" * (len(rows) <= _UNBROKEN_ROWS)
    body = "".join(f"<w:tr><w:trPr>{row_style}{line}</w:tr>" for line in lines)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblStyle w:val="ReportTable"/>'
        f'<w:tblW w:w="{sum(layout.widths)}" w:type="dxa"/><w:tblLayout w:type="fixed"/>'
        f'<w:tblLook w:val="{"0660" if totals else "0620"}"/></w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{body}</w:tbl>"
    )
