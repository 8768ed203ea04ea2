"""Draw a report's charts as native, editable charts, whose values are on a hidden sheet."""

from functools import cache
from math import ceil

import numpy as np
from numpy.typing import ArrayLike
from xlsxwriter.utility import xl_col_to_name

from sejxl.core import limits
from sejxl.output.axes import Axis, compute_axes, list_category_labels, truncate_label
from sejxl.output.book import COLOURS, GREY, RULE, SHEET_COLUMN_COUNT, Book, Sheet
from sejxl.output.raw_xml import RawChart, encode_text_cell, escape_text, replace_illegal_characters
from sejxl.output.report import Chart, Series

WIDTH = 560  # pixels
ROW_COUNT = 18  # of 20 pixels, one of them a gap
DATA_SHEET = "Chart data"
MARKERS = {"main": "circle", "accent": "diamond", "second": "square", "muted": "circle"}

_PIXELS_PER_CATEGORY = 15
_AXIS_IDS = '<c:axId val="1"/><c:axId val="2"/>'
_GROUP_XML = {
    "bar": '<c:barChart><c:barDir val="col"/><c:grouping val="clustered"/><c:varyColors val="0"/>'
    f'{{}}<c:gapWidth val="40"/><c:overlap val="{{overlap}}"/>{_AXIS_IDS}</c:barChart>',
    "line": '<c:lineChart><c:grouping val="standard"/><c:varyColors val="0"/>'
    f'{{}}<c:marker val="1"/>{_AXIS_IDS}</c:lineChart>',
    "scatter": '<c:scatterChart><c:scatterStyle val="lineMarker"/><c:varyColors val="0"/>'
    f"{{}}{_AXIS_IDS}</c:scatterChart>",
}
_LABEL_FLAGS = (
    '<c:dLblPos val="r"/><c:showLegendKey val="0"/><c:showVal val="{}"/><c:showCatName val="0"/>'
    '<c:showSerName val="0"/><c:showPercent val="0"/><c:showBubbleSize val="0"/>'
)


def compute_width(chart: Chart) -> int:
    """Half a page, or a whole one where the categories need it."""
    required_width = 90 + _PIXELS_PER_CATEGORY * len(chart.categories or ())
    return WIDTH if required_width <= WIDTH else 2 * WIDTH + 10


def count_rows(chart: Chart) -> int:
    """The height in sheet rows, including extra rows for rotated labels."""
    return ROW_COUNT + int(_compute_label_width(chart) / 30) * (_compute_label_rotation(chart) != 0)


def _compute_label_width(chart: Chart) -> float:
    return 6.5 * len(truncate_label(max(chart.categories or [""], key=len)))


def _compute_category_width(chart: Chart) -> float:
    return (compute_width(chart) - 90) / len(chart.categories or [""])


def _compute_label_rotation(chart: Chart) -> int:
    width = _compute_category_width(chart)
    return 0 if _compute_label_width(chart) <= width else -45 if width > 28 else -90


class ChartDrawer:
    """Draws charts. `write_chart_data` then adds the hidden sheet of their values."""

    def __init__(self, book: Book) -> None:
        self._book = book
        self._rows: list[str] = []
        self._column_count = 0
        self._references: dict[object, str] = {}

    def draw_chart(
        self, sheet: Sheet, chart: Chart, row: int, column: int, x_offset: int = 0
    ) -> None:
        # Columns go first, so that lines lie on top of them.
        groups: dict[str, list[str]] = {"bar": [], "line": [], "scatter": []}
        series_count, bar_masks = 0, []
        for series in chart.series:
            if (is_finite := np.isfinite(np.asarray(series.y, dtype=float))).any():
                kind = (
                    "bar" if series.style == "bars" else "line" if chart.categories else "scatter"
                )
                groups[kind].append(self._build_series(chart, series, series_count))
                series_count += 1
                bar_masks += [is_finite] * (kind == "bar")
        if not series_count:
            return
        # Bars that never share a category look like one series in several colours.
        overlap = 100 if bar_masks and np.sum(bar_masks, axis=0).max() <= 1 else 0
        plots = (_GROUP_XML[x].format("".join(y), overlap=overlap) for x, y in groups.items() if y)
        legend = f'<c:legend><c:legendPos val="b"/><c:overlay val="0"/>{_build_font()}</c:legend>'
        xml = (
            '<c:chartSpace xmlns:c="http://schemas.openxmlformats.org/drawingml/2006/chart" '
            'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">'
            '<c:roundedCorners val="0"/><c:chart>'
            + _build_title(chart.title, f'sz="1100" b="1">{_build_fill(COLOURS["main"])}')
            + f'<c:autoTitleDeleted val="0"/><c:plotArea><c:layout/>{"".join(plots)}'
            + f"{_build_axes(chart, bool(bar_masks))}</c:plotArea>{legend * (series_count > 1)}"
            + '<c:plotVisOnly val="1"/><c:dispBlanksAs val="gap"/></c:chart>'
            + f"<c:spPr>{_build_fill('#FFFFFF')}{_build_line(RULE)}</c:spPr></c:chartSpace>"
        )
        native = RawChart(xml, compute_width(chart), 20 * (count_rows(chart) - 1))
        self._book.workbook.charts.append(native)
        options = {"x_offset": x_offset, "y_offset": 6, "object_position": 2}
        description = replace_illegal_characters(chart.title)
        sheet.insert_chart(row, column, native, options | {"description": description})

    def write_chart_data(self) -> None:
        if self._rows:
            sheet = self._book.add_sheet(DATA_SHEET, gridlines=True)
            sheet.hide()
            size = len(self._rows), self._column_count
            sheet.set_raw_rows(0, size, [(0, cells) for cells in self._rows])

    def _add_row(self, name: str, cells: list[str]) -> str:
        """Add a row to the data sheet, and return the reference to its values."""
        limits.check_limit(SHEET_COLUMN_COUNT - 1, len(cells), "points in a chart's series")
        self._rows.append(f"<c{encode_text_cell(name)}{''.join(cells)}")
        self._column_count = max(self._column_count, len(cells) + 1)
        number, last_column = len(self._rows), xl_col_to_name(len(cells))
        return f"<c:f>'{DATA_SHEET}'!$B${number}:${last_column}${number}</c:f>"

    def _add_numbers(self, name: str, values: ArrayLike | None) -> str:
        numbers = np.asarray(values, dtype=float)
        key = name, numbers.tobytes()
        if key not in self._references:
            texts = [f"{x:.12g}" if x - x == 0 else "" for x in numbers.tolist()]
            cells = [f"<c><v>{text}</v></c>" if text else "<c/>" for text in texts]
            self._references[key] = (
                f"<c:numRef>{self._add_row(name, cells)}<c:numCache>"
                f"<c:formatCode>General</c:formatCode>{_build_points(texts)}</c:numCache></c:numRef>"
            )
        return self._references[key]

    def _add_categories(self, name: str, labels: list[str]) -> str:
        if (key := (name, *labels)) not in self._references:
            reference = self._add_row(name, [f"<c{encode_text_cell(label)}" for label in labels])
            points = _build_points([escape_text(label) for label in labels])
            self._references[key] = (
                f"<c:strRef>{reference}<c:strCache>{points}</c:strCache></c:strRef>"
            )
        return self._references[key]

    def _build_series(self, chart: Chart, series: Series, index: int) -> str:
        y = np.asarray(series.y, dtype=float)
        is_dense = len(y) >= 100
        xml = (
            f'<c:ser><c:idx val="{index}"/><c:order val="{index}"/>'
            f"<c:tx><c:v>{escape_text(series.name)}</c:v></c:tx>"
            + _build_series_style(series.style, series.colour, is_dense)
        )
        if any(series.labels) and series.style != "bars":
            labels = (
                f'<c:dLbl><c:idx val="{n}"/>'
                f"{_build_rich_text(truncate_label(label), _build_run_style())}"
                f"{_LABEL_FLAGS.format(1)}</c:dLbl>"
                for n, label in enumerate(series.labels)
                if label
            )
            xml += f"<c:dLbls>{''.join(labels)}{_LABEL_FLAGS.format(0)}</c:dLbls>"
        if series.low is not None and series.high is not None:
            above = self._add_numbers("above", np.asarray(series.high, dtype=float) - y)
            below = self._add_numbers("below", y - np.asarray(series.low, dtype=float))
            xml += (
                '<c:errBars><c:errDir val="y"/><c:errBarType val="both"/>'
                '<c:errValType val="cust"/><c:noEndCap val="1"/>'
                f"<c:plus>{above}</c:plus><c:minus>{below}</c:minus>"
                f"<c:spPr>{_build_line(COLOURS[series.colour], 0.5 if is_dense else 1.5)}</c:spPr>"
                "</c:errBars>"
            )
        if chart.categories:
            xml += (
                f"<c:cat>{self._add_categories(chart.x_title, list_category_labels(chart))}</c:cat>"
            )
            xml += f"<c:val>{self._add_numbers(series.name, y)}</c:val>"
        else:
            xml += f"<c:xVal>{self._add_numbers(chart.x_title, series.x)}</c:xVal>"
            xml += f"<c:yVal>{self._add_numbers(series.name, y)}</c:yVal>"
        return xml + '<c:smooth val="0"/>' * (series.style != "bars") + "</c:ser>"


def _build_points(texts: list[str]) -> str:
    points = [f'<c:pt idx="{n}"><c:v>{text}</c:v></c:pt>' for n, text in enumerate(texts) if text]
    return f'<c:ptCount val="{len(texts)}"/>{"".join(points)}'


def _build_fill(colour: str) -> str:
    return f'<a:solidFill><a:srgbClr val="{colour[1:]}"/></a:solidFill>'


def _build_line(colour: str, points: float = 0.75, dash: str = "") -> str:
    return f'<a:ln w="{round(points * 12700)}">{_build_fill(colour)}{dash}</a:ln>'


@cache
def _build_series_style(style: str, colour_name: str, is_dense: bool) -> str:
    colour = COLOURS[colour_name]
    if style == "bars":
        return f'<c:spPr>{_build_fill(colour)}</c:spPr><c:invertIfNegative val="0"/>'
    line = {
        "points": "<a:ln><a:noFill/></a:ln>",
        "dashes": _build_line(colour, 1.25, '<a:prstDash val="dash"/>'),
    }.get(style, _build_line(colour, 1.75))
    marker = '<c:symbol val="none"/>'
    if style in ("points", "marked line"):
        marker = f'<c:symbol val="{MARKERS[colour_name]}"/><c:size val="{3 if is_dense else 6}"/>'
        marker += f"<c:spPr>{_build_fill(colour)}{_build_line(colour)}</c:spPr>"
    return f"<c:spPr>{line}</c:spPr><c:marker>{marker}</c:marker>"


@cache
def _build_run_style(points: int = 9) -> str:
    """The attributes and the content of a run's properties."""
    return f'sz="{points * 100}" b="0">{_build_fill(GREY)}'


@cache
def _build_font(rotation: int = 0) -> str:
    body = f'<a:bodyPr rot="{rotation * 60000}" vert="horz"/>' if rotation else "<a:bodyPr/>"
    properties = f"<a:defRPr {_build_run_style(8 if rotation else 9)}</a:defRPr>"
    return f"<c:txPr>{body}<a:p><a:pPr>{properties}</a:pPr></a:p></c:txPr>"


def _build_rich_text(text: str, run_style: str, body: str = "<a:bodyPr/>") -> str:
    run = f"<a:r><a:rPr {run_style}</a:rPr><a:t>{escape_text(text)}</a:t></a:r>"
    return f"<c:tx><c:rich>{body}<a:p>{run}</a:p></c:rich></c:tx>"


def _build_title(text: str, run_style: str, body: str = "<a:bodyPr/>") -> str:
    title = f'<c:title>{_build_rich_text(text, run_style, body)}<c:overlay val="0"/></c:title>'
    return title if text else ""


def _build_axes(chart: Chart, has_bars: bool) -> str:
    x_axis, y_axis = compute_axes(chart)
    y_crossing = 0 if has_bars and not y_axis.is_log else y_axis.low
    between = f'<c:crossBetween val="{"midCat" if x_axis else "between"}"/>'
    x_xml = _build_axis(
        1, x_axis, chart.x_title, y_crossing, 0 if x_axis else _compute_label_rotation(chart)
    )
    y_xml = _build_axis(2, y_axis, chart.y_title, x_axis.low if x_axis else None, 0)
    if x_axis:
        x_xml = f"<c:valAx>{x_xml}{between}{_build_major_unit(x_axis)}</c:valAx>"
    else:
        skip = ceil((_PIXELS_PER_CATEGORY - 2) / _compute_category_width(chart))
        x_xml = f'<c:catAx>{x_xml}<c:auto val="0"/><c:tickLblSkip val="{skip}"/></c:catAx>'
    return f"{x_xml}<c:valAx>{y_xml}{between}{_build_major_unit(y_axis)}</c:valAx>"


def _build_major_unit(axis: Axis) -> str:
    return f'<c:majorUnit val="{axis.step!r}"/>'


def _build_axis(
    axis_id: int, axis: Axis | None, title: str, crossing: float | None, rotation: int
) -> str:
    """The elements that category and value axes share. `crossing` is on the other axis."""
    is_y = axis_id == 2
    scaling = '<c:orientation val="minMax"/>'
    if axis:
        base = f'<c:logBase val="{min(axis.step, 10):g}"/>' * axis.is_log
        scaling = f'{base}{scaling}<c:max val="{axis.high!r}"/><c:min val="{axis.low!r}"/>'
    body = '<a:bodyPr rot="-5400000" vert="horz"/>' if is_y else "<a:bodyPr/>"
    return (
        f'<c:axId val="{axis_id}"/><c:scaling>{scaling}</c:scaling><c:delete val="0"/>'
        f'<c:axPos val="{"l" if is_y else "b"}"/>'
        + f"<c:majorGridlines><c:spPr>{_build_line('#ECECEC')}</c:spPr></c:majorGridlines>" * is_y
        + _build_title(title, _build_run_style(), body)
        + f'<c:numFmt formatCode="{axis.number_format if axis else "General"}" sourceLinked="0"/>'
        '<c:majorTickMark val="out"/><c:minorTickMark val="none"/><c:tickLblPos val="low"/>'
        f"<c:spPr>{_build_line('#A6A6A6')}</c:spPr>{_build_font(rotation)}"
        f'<c:crossAx val="{3 - axis_id}"/>'
        + ('<c:crosses val="min"/>' if crossing is None else f'<c:crossesAt val="{crossing!r}"/>')
    )
