"""The limits and ticks of a chart's axes, shared by native charts and matplotlib figures."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor, inf, log10

import numpy as np
from numpy.typing import ArrayLike

from sejxl.output.report import Chart

# Over a smaller ratio, a log axis has too few ticks and looks nearly linear, so it is linear.
MIN_LOG_RATIO = 8
_MAX_INTERVALS = 7
_MAX_LABEL_LENGTH = 24


@dataclass(frozen=True)
class Axis:
    """`step` is the distance between ticks or, on a log axis, their ratio."""

    low: float
    high: float
    step: float
    is_log: bool = False

    @property
    def ticks(self) -> list[float]:
        if self.is_log and self.step < 10:
            candidates = _list_round_values(floor(log10(self.low)), ceil(log10(self.high)))
            return [x for x in candidates if self.low <= x <= self.high]
        if self.is_log:
            count = floor((log10(self.high) - log10(self.low)) / log10(self.step) + 1e-9)
            return [10 ** (log10(self.low) + n * log10(self.step)) for n in range(count + 1)]
        first, last = ceil(self.low / self.step - 1e-9), floor(self.high / self.step + 1e-9)
        return [n * self.step for n in range(first, last + 1)]

    @property
    def number_format(self) -> str:
        largest = max(-self.low, self.high)
        if self.is_log:
            if self.low >= 1e-4 and largest <= 1e6:
                # LibreOffice puts the ticks of base 2 at values such as 0.015625.
                decimals = "#" * (1 - floor(log10(self.low)))
                rounded = "0" if self.low >= 1 else f"0.0{decimals[1:]}"
                return "General" if self.step >= 10 else rounded
            return "0E+00" if self.step >= 10 else "0.0E+00"
        exponent = floor(log10(self.step) + 1e-9)
        if largest >= 1e8 or largest < 1e-4:
            return f"0.{'0' * max(floor(log10(largest)) - exponent, 1)}E+00"
        return ("#,##0" if largest >= 10_000 else "0") + f".{'0' * -exponent}".rstrip(".")


def compute_axes(chart: Chart) -> tuple[Axis | None, Axis]:
    """The x axis, which is None for a chart over categories, and the y axis."""
    y_values = [part for series in chart.series for part in (series.y, series.low, series.high)]
    if not chart.log_y and any(series.style == "bars" for series in chart.series):
        y_values.append([0])
    if chart.categories:
        return None, _compute_axis(y_values, chart.log_y, chart.y_range, chart.bounds)
    x_values = [series.x for series in chart.series]
    return (
        _compute_axis(x_values, chart.log_x, chart.x_range, chart.bounds),
        _compute_axis(y_values, chart.log_y, chart.y_range, (-inf, inf)),
    )


def list_category_labels(chart: Chart) -> list[str]:
    """Truncated, unless there are so few that they can wrap."""
    labels = [str(category) for category in chart.categories or ()]
    return labels if len(labels) <= 3 else [truncate_label(label) for label in labels]


def truncate_label(label: str) -> str:
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[:14]}…{label[-9:]}"


def _list_round_values(first_exponent: int, last_exponent: int) -> list[float]:
    return [float(f"{n}e{x}") for x in range(first_exponent, last_exponent + 1) for n in (1, 2, 5)]


def _compute_axis(
    parts: Iterable[ArrayLike | None],
    is_log: bool,
    limits: tuple[float | None, float | None],
    bounds: tuple[float, float],
) -> Axis:
    """Round limits that cover the values, unless `limits` fixes them or `bounds` cuts them."""
    values = np.concatenate([np.asarray(x, dtype=float) for x in (*parts, ()) if x is not None])
    values = values[np.isfinite(values) & (values > (0 if is_log else -inf))]
    low, high = (float(values.min()), float(values.max())) if len(values) else (1.0, 1.0)
    fixed_low, fixed_high = limits
    low = low if fixed_low is None or (is_log and fixed_low <= 0) else fixed_low
    high = high if fixed_high is None else fixed_high
    if is_log and high >= MIN_LOG_RATIO * low:
        first, last = max(floor(log10(low)), -300), min(ceil(log10(high)), 300)
        if high >= 200 * low or max(-first, last) >= 300:
            # Skipped decades are counted from the top, so that a limit of 1 keeps its label.
            stride = ceil((last - first) / (_MAX_INTERVALS + 1))
            first = max(last - stride * ceil((last - first) / stride), -300)
            step, low, high = 10.0**stride, 10.0**first, 10.0**last
        else:
            # Powers of 10 alone would leave two or three labels.
            candidates = _list_round_values(first, last)
            low = max(x for x in candidates if x <= low * (1 + 1e-9))
            step, high = 2.0, min(x for x in candidates if x >= high * (1 - 1e-9))
    else:
        is_log = False
        if high - low <= 1e-13 * abs(high):
            margin = abs(high) / 10 or 1.0
            low, high = low - margin * (fixed_low is None), high + margin
        power = 10.0 ** floor(log10(max(high - low, 1e-300) / _MAX_INTERVALS))
        step = next(
            n * power for n in (1, 2, 5, 10, 20) if _MAX_INTERVALS * n * power >= high - low
        )
        low = floor(low / step + 1e-9) * step if fixed_low is None else low
        high = ceil(high / step - 1e-9) * step
    high = fixed_high if fixed_high is not None and fixed_high > low else high
    if max(low, bounds[0]) < min(high, bounds[1]):
        low, high = max(low, bounds[0]), min(high, bounds[1])
    return Axis(float(f"{low:.15g}"), float(f"{high:.15g}"), float(f"{step:.15g}"), bool(is_log))
