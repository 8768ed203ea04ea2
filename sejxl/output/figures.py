"""Draw charts and network diagrams as matplotlib figures. Import this module only to draw."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from graphlib import TopologicalSorter
from math import ceil, isnan
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.patches import FancyArrowPatch
from matplotlib.transforms import Bbox

from sejxl.output.axes import Axis, compute_axes, list_category_labels, truncate_label
from sejxl.output.book import COLOURS, GREY, PALE
from sejxl.output.charts import MARKERS
from sejxl.output.numbers import format_number
from sejxl.output.report import Chart, NetworkDiagram, Series

WIDTH_INCHES = 6.7
_DPI = 170
# In order of preference; the later ones supply the glyphs of other scripts.
_FONTS = ("Arial", "Liberation Sans", "DejaVu Sans", "Microsoft YaHei", "Malgun Gothic",
          "Nirmala UI", "Leelawadee UI", "Arial Unicode MS", "Noto Sans CJK JP")  # fmt: skip
_MARKER_CODES = {"circle": "o", "diamond": "D", "square": "s"}
_MAX_HALF_WIDTH_CATEGORIES = 20
_MAX_LABELLED_ARCS = 30
_MAX_LAYERS = 5


def draw_chart(chart: Chart, *, has_title: bool = True) -> Figure:
    with _apply_style():
        figure = Figure((WIDTH_INCHES, 2.7 + _compute_label_height(chart)), layout="constrained")
        _plot_charts(figure, [chart], 1, has_title)
    return figure


def draw_chart_grids(charts: Sequence[Chart]) -> Iterator[tuple[Sequence[Chart], Figure]]:
    """Draw like charts as the panels of figures, each at most about half a page high."""
    category_count = max(len(chart.categories or ()) for chart in charts)
    column_count = 2 if category_count <= _MAX_HALF_WIDTH_CATEGORIES else 1
    for start in range(0, len(charts), 2 * column_count):
        panels = charts[start : start + 2 * column_count]
        with _apply_style():
            height = 0.25 + (1.7 + _compute_label_height(panels[0])) * ceil(
                len(panels) / column_count
            )
            figure = Figure((WIDTH_INCHES, height), layout="constrained")
            _plot_charts(figure, panels, column_count, True)
        yield panels, figure


def _compute_label_height(chart: Chart) -> float:
    """The inches that category labels add when they are rotated."""
    labels = list_category_labels(chart)
    return 0.05 * max(0, *(len(label) - 1 for label in labels)) if len(labels) > 3 else 0


def encode_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with _apply_style():
        figure.savefig(buffer, format="png", dpi=_DPI, metadata={"Software": None})
    return buffer.getvalue()


@cache
def _find_fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return [name for name in _FONTS if name in installed]


@contextmanager
def _apply_style() -> Iterator[None]:
    style: Any = {
        "font.family": _find_fonts(),
        "font.size": 7.5 if _find_fonts()[0] == "DejaVu Sans" else 8,
        "text.parse_math": False,  # "$" in a question is a currency
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#A6A6A6",
        "axes.labelcolor": GREY,
        "axes.axisbelow": True,
        "xtick.color": GREY,
        "ytick.color": GREY,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _plot_charts(
    figure: Figure, charts: Sequence[Chart], column_count: int, has_title: bool
) -> None:
    handles = {}
    for index, chart in enumerate(charts, 1):
        axes = figure.add_subplot(ceil(len(charts) / column_count), column_count, index)
        for series in chart.series:
            if np.isfinite(np.asarray(series.y, dtype=float)).any():
                handles[series.name] = _plot_series(axes, chart, series)
        _format_axes(axes, chart, 100 // column_count, 50 if len(charts) == 1 else 32)
        if has_title:
            lines = textwrap.wrap(chart.title, 96 // column_count, max_lines=2, placeholder="…")
            axes.set_title("\n".join(lines), loc="left", color=COLOURS["main"], size="medium")
    if len(handles) > 1:
        figure.legend(
            handles.values(),
            handles,
            loc="outside lower center",
            ncols=min(len(handles), 4),
            frameon=False,
        )
    for axes, chart in zip(figure.axes, charts, strict=True):
        if any(len(series.labels) for series in chart.series):
            figure.draw_without_rendering()
            _label_points(axes, chart)


def _get_points(series: Series, chart: Chart) -> tuple[np.ndarray, np.ndarray]:
    y = np.asarray(series.y, dtype=float)
    return np.arange(len(y)) if chart.categories else np.asarray(series.x, dtype=float), y


def _plot_series(axes: Axes, chart: Chart, series: Series) -> Any:
    """Return the handle for the legend."""
    (x, y), colour = _get_points(series, chart), COLOURS[series.colour]
    if series.low is not None and series.high is not None:
        low, high = np.asarray(series.low, dtype=float), np.asarray(series.high, dtype=float)
        axes.vlines(x, low, high, colour, linewidth=1.2 if len(y) < 100 else 0.5)
    if series.style == "bars":
        bars = [other for other in chart.series if other.style == "bars"]
        is_filled = [np.isfinite(np.asarray(other.y, dtype=float)) for other in bars]
        if np.sum(is_filled, axis=0).max() <= 1:
            return axes.bar(x, y, 0.7, color=colour)
        width, index = 0.8 / len(bars), [other is series for other in bars].index(True)
        return axes.bar(x - 0.4 + (index + 0.5) * width, y, width, color=colour)
    has_markers = series.style in ("points", "marked line")
    return axes.plot(
        x,
        y,
        color=colour,
        linestyle={"points": "none", "dashes": "--"}.get(series.style, "-"),
        linewidth=1.1 if series.style == "dashes" else 1.5,
        marker=_MARKER_CODES[MARKERS[series.colour]] if has_markers else "none",
        markersize=4 if len(y) < 100 else 2,
        clip_on=not has_markers,
    )[0]


def _format_axes(axes: Axes, chart: Chart, width: int, height: int) -> None:
    """`width` and `height` are the lengths of the axes in characters."""

    def get_ticks(axis: Axis) -> tuple[list[float], list[str]]:
        code = "General" if axis.is_log and "E+" not in axis.number_format else axis.number_format
        return axis.ticks, [format_number(tick, code) for tick in axis.ticks]

    x_axis, y_axis = compute_axes(chart)
    axes.set(yscale="log" if y_axis.is_log else "linear", ylim=(y_axis.low, y_axis.high))
    axes.set_yticks(*get_ticks(y_axis))
    if x_axis:
        axes.set(xscale="log" if x_axis.is_log else "linear", xlim=(x_axis.low, x_axis.high))
        ticks, labels = get_ticks(x_axis)
        stride = ceil(len(labels) * (max(map(len, labels), default=0) + 2) / width) or 1
        axes.set_xticks(ticks[::stride], labels[::stride])
    else:
        labels = list_category_labels(chart)
        stride = ceil(len(labels) / (0.65 * width))
        is_rotated = len(labels) > 3 and len(labels) * (max(map(len, labels)) + 2) > width
        labels = labels if is_rotated else [textwrap.fill(x, width // len(labels)) for x in labels]
        axes.set_xticks(range(0, len(labels), stride), labels[::stride], rotation=90 * is_rotated)
        axes.set_xlim(-0.6, len(labels) - 0.4)
    axes.minorticks_off()
    axes.grid(axis="y", color="#ECECEC")
    axes.set_xlabel(textwrap.fill(chart.x_title, width))
    axes.set_ylabel(textwrap.fill(chart.y_title, height, max_lines=2, placeholder="…"))


def _label_points(axes: Axes, chart: Chart) -> None:
    """Put each label at the offset from its point where it overlaps the least."""
    marked = [series for series in chart.series if series.style == "points"]
    points = [xy for series in marked for xy in zip(*_get_points(series, chart), strict=True)]
    pixels = axes.transData.transform(points or np.empty((0, 2)))
    occupied = [Bbox.from_bounds(x - 3, y - 3, 6, 6) for x, y in pixels if np.isfinite(x + y)]
    scale = axes.figure.dpi / 72
    for series in chart.series:
        for label, x, y in zip(series.labels, *_get_points(series, chart), strict=False):
            if not label or isnan(x + y):
                continue
            text = axes.annotate(
                truncate_label(label), (x, y), (0, 0), textcoords="offset points", size="small",
                color=GREY, ha="center", va="center", in_layout=False,
            )  # fmt: skip
            box = text.get_window_extent()
            dx, dy = box.width / 2 + 5, box.height / 2 + 4
            offsets = [
                (dx, 0),
                (-dx, 0),
                (0, dy),
                (0, -dy),
                (dx, dy),
                (dx, -dy),
                (-dx, dy),
                (-dx, -dy),
            ]
            boxes = [box.translated(*offset) for offset in offsets]
            costs = [
                x.count_overlaps(occupied)
                + 2 * (x.x0 < axes.bbox.x0 or x.x1 > axes.bbox.x1 or x.y0 < axes.bbox.y0)
                for x in boxes
            ]
            best = int(np.argmin(costs))
            text.set_position((offsets[best][0] / scale, offsets[best][1] / scale))
            occupied.append(boxes[best])


def draw_network(diagram: NetworkDiagram) -> Figure:
    """Arcs are blue if positive and orange if negative, and wider for a larger magnitude."""
    positions, height = _compute_positions(diagram)
    is_small = len(positions) <= 20
    with _apply_style():
        figure = Figure((WIDTH_INCHES, height))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH_INCHES), ylim=(height, 0))
        axes.set_axis_off()
        box = {
            "boxstyle": "round,pad=0.5" if is_small else "round",
            "fc": PALE,
            "ec": COLOURS["main"],
            "lw": 0.7,
        }
        nodes = {
            name: axes.text(
                x, y, textwrap.fill(name, 16, max_lines=3 if is_small else 1, placeholder="…"),
                ha="center", va="center", bbox=box, size="large" if is_small else "x-small",
            )
            for name, (x, y) in positions.items()
        }  # fmt: skip
        for parent, child, value in diagram.arcs:
            start, end = np.array(positions[parent]), np.array(positions[child])
            others = [xy for name, xy in positions.items() if name not in (parent, child)]
            if is_small:
                curvature = _choose_curvature(start, end, np.reshape(others, (-1, 2)))
            else:
                # Bent towards the centre, arcs between near nodes do not hide each other.
                (dx, dy), (x, y) = end - start, np.array([WIDTH_INCHES, height]) / 2 - start
                curvature = np.sign(dx * y - dy * x) * max(0.6 - np.hypot(dx, dy) / 7, 0)
            colour = COLOURS["muted" if isnan(value) else "accent" if value < 0 else "main"]
            arrow = FancyArrowPatch(
                tuple(start), tuple(end), arrowstyle="-|>", color=colour,
                mutation_scale=11 if is_small else 6,
                patchA=nodes[parent].get_bbox_patch(), patchB=nodes[child].get_bbox_patch(),
                connectionstyle=f"arc3,rad={curvature}",
                linewidth=(0.6 + 2.2 * np.nan_to_num(abs(value))) * (1 if is_small else 0.5),
            )  # fmt: skip
            axes.add_patch(arrow)
            if len(diagram.arcs) <= _MAX_LABELLED_ARCS and not isnan(value):
                # Off the middle, where crossing arcs would share a position.
                x, y = _sample_arc(start, end, curvature, np.array([0.42]))[0]
                background = {"fc": "white", "ec": "none", "pad": 1}
                label = format_number(value, "0.00")
                axes.text(x, y, label, ha="center", va="center", color=colour, bbox=background)
        figure.draw_without_rendering()  # arrows are clipped to boxes, which are sized when drawn
    return figure


def _compute_positions(diagram: NetworkDiagram) -> tuple[dict[str, tuple[float, float]], float]:
    """Positions and height in inches: layers from left to right or, if too many, an ellipse."""
    parents: dict[str, list[str]] = {name: [] for name in diagram.nodes}
    for parent, child, _ in diagram.arcs:
        parents[child].append(parent)
    depths: dict[str, int] = {}
    for name in TopologicalSorter(parents).static_order():
        depths[name] = max((depths[parent] + 1 for parent in parents[name]), default=0)
    layers = [[x for x in parents if depths[x] == n] for n in range(max(depths.values()) + 1)]
    row_count = max(map(len, layers))
    if (
        len(layers) > _MAX_LAYERS
        or row_count > 10
        or (row_count == 1 and len(diagram.arcs) >= len(depths))
    ):
        height = min(2.2 + 0.25 * len(depths), 5.5)
        angles = np.linspace(0, 2 * np.pi, len(depths), endpoint=False)
        x, y = (
            WIDTH_INCHES / 2 - 2.55 * np.cos(angles),
            height / 2 - (height / 2 - 0.4) * np.sin(angles),
        )
        return dict(zip(depths, zip(x, y, strict=True), strict=True)), height
    height = min(0.5 + 0.9 * row_count, 7)
    positions: dict[str, tuple[float, float]] = {}
    for depth, layer in enumerate(layers):
        # Ordering by the parents' mean height reduces crossings.
        layer.sort(key=lambda x: np.mean([positions[parent][1] for parent in parents[x]] or [0]))
        for index, name in enumerate(layer):
            positions[name] = (
                WIDTH_INCHES * (depth + 0.5) / len(layers),
                height * (index + 0.5) / len(layer),
            )
    return positions, height


def _sample_arc(start: np.ndarray, end: np.ndarray, curvature: float, t: np.ndarray) -> np.ndarray:
    """Points on matplotlib's arc3 curve, on axes whose y runs downwards."""
    dx, dy = end - start
    points = start + np.outer(t, end - start) + np.outer(2 * t * (1 - t) * curvature, (-dy, dx))
    return np.asarray(points)


def _choose_curvature(start: np.ndarray, end: np.ndarray, obstacles: np.ndarray) -> float:
    """The smallest curvature at which an arc clears the other nodes."""

    def compute_clearance(curvature: float) -> float:
        points = _sample_arc(start, end, curvature, np.linspace(0, 1, 30))
        distances = np.abs(points[:, None] - obstacles) / (0.55, 0.27)
        return float(distances.max(axis=2).min(initial=1))

    return max((0, 0.15, -0.15, 0.3, -0.3), key=compute_clearance)
