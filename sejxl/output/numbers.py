"""Excel number formats: choosing one, and applying it to give the text that a cell shows."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal, localcontext
from math import floor, isfinite, log10

# (minimum magnitude, format with about four significant digits). Separators start at five
# digits, so that a year is never "1,994".
NUMBER_FORMATS = (
    (1e12, "0.000E+00"),
    (10_000, "#,##0"),
    (1000, "0"),
    (100, "0.0"),
    (10, "0.00"),
    (0.1, "0.000"),
    (0.01, "0.0000"),
    (0.001, "0.00000"),
    (0, "0.00E+00"),
)
_NEGATED_MINIMUMS = [-minimum for minimum, _ in NUMBER_FORMATS]
_MAX_DECIMALS = 6
_DECIMALS = re.compile(r"\.([0#]*)")


def get_number_format(value: float) -> str:
    magnitude = abs(value)
    if isinstance(value, int) or magnitude == 0:
        return "#,##0" if magnitude >= 10_000 else "0"
    return NUMBER_FORMATS[bisect_left(_NEGATED_MINIMUMS, -magnitude)][1]


def choose_common_format(values: Iterable[float]) -> str:
    """One format for values of one quantity.

    It shows three digits of their range, and two of the smallest if all are positive.
    """
    numbers = [value for value in values if isfinite(value)]
    if not any(numbers):
        return "0"
    low, high = min(numbers), max(numbers)
    largest = max(-low, high)
    spread = max(min(high - low, largest) or largest, largest * 1e-12)
    decimals = 2 - floor(log10(spread))
    leading_digit = floor(log10(largest))
    scientific_format = f"0.{'0' * max(leading_digit + decimals, 2)}E+00"
    if low > 0:
        decimals = max(decimals, 1 - floor(log10(low)))
    if largest >= 1e10 or decimals > _MAX_DECIMALS:
        return scientific_format
    return ("#,##0" if largest >= 10_000 else "0") + f".{'0' * decimals}".rstrip(".")


def format_number(value: float, number_format: str) -> str:
    """The text that Excel shows, for formats such as "0.00", "#,##0", "0%" and "0.0E+00"."""
    if number_format == "General":
        return f"{value:.10g}"
    code = number_format.partition(";")[0]
    decimals = len(match[1]) if (match := _DECIMALS.search(code)) else 0
    number = Decimal(f"{value:.15g}")
    with localcontext() as context:
        context.rounding = ROUND_HALF_UP
        if "E" in code:
            mantissa, exponent = f"{number:.{decimals}E}".split("E")
            return f"{mantissa}E{int(exponent) if value else 0:+03d}"
        text = f"{number:{',' * (',' in code)}.{decimals}{'%' if '%' in code else 'f'}}"
    return text if text.strip("-0.%") else text.lstrip("-")
