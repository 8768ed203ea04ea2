"""Parse and format quantile levels as headers write them: 5%, 0.05, q5, P5, 5th percentile."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

_FILLER = (
    r"quantiles?|percentiles?|centile|fractile|perc|pctl?|tile|ile|lower|upper|low|high|bound"
    r"|best|estimate|guess|median|value|your"
)
_PADDING = rf"(?:{_FILLER}|[\s_\-:()\[\]])*"
_LEVEL = re.compile(
    rf"{_PADDING}(?P<prefix>[pq])?[\s_]?(?P<number>\d*[.,]?\d+)\s*"
    rf"(?P<unit>%|st|nd|rd|th)?{_PADDING}"
)
_MEDIAN = re.compile(rf"{_PADDING}median{_PADDING}")
_NAMED_LEVELS = {
    **dict.fromkeys(("lower quartile", "first quartile", "1st quartile"), 25.0),
    **dict.fromkeys(("upper quartile", "third quartile", "3rd quartile"), 75.0),
    **dict.fromkeys(("lower tertile", "first tertile"), 100 / 3),
    **dict.fromkeys(("upper tertile", "second tertile"), 200 / 3),
}
_LAST_BRACKET = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]", re.DOTALL)


class Level(NamedTuple):
    number: float
    is_percent: bool  # the header says so
    is_bare: bool = False  # the header is only a number
    has_remark: bool = False  # "5% (mm)", which yields to a plain "5%"
    prefix: str = ""  # "p" or "q"


def parse_level(header: object, *, allow_limits: bool = False) -> Level | None:
    """With `allow_limits`, 0 and 100% are levels too."""
    level = None
    if isinstance(header, str):
        level = _parse_level_text(header) if len(header) < 60 else None
    elif isinstance(header, int | float) and not isinstance(header, bool):
        level = Level(header, is_percent=False, is_bare=True)
    if level is None or (allow_limits and level.number in (0, 100)):
        return level
    # A level must stay distinct from 0 and 1 after rounding, as a percentage and as a fraction.
    return level if 1e-6 <= level.number <= 100 - 1e-6 and not 1 - 1e-8 < level.number < 1 else None


@lru_cache(maxsize=1024)
def _parse_level_text(header: str) -> Level | None:
    text = unicodedata.normalize("NFKC", header).casefold().strip()
    if number := 50 if _MEDIAN.fullmatch(text) else _NAMED_LEVELS.get(text.replace("_", " ")):
        return Level(number, is_percent=True)
    if not (match := _LEVEL.fullmatch(text)):
        stem = strip_remarks(text)
        level = _parse_level_text(stem) if stem != text else None
        return level._replace(has_remark=True) if level and level.is_percent else None
    if re.fullmatch(r"0\d\d+", digits := match["number"]):  # q025 could be 2.5% or 25%
        return None
    is_percent = bool(match["unit"]) or "centile" in text
    prefix = match["prefix"] or ""
    return Level(float(digits.replace(",", ".")), is_percent, text == digits, prefix=prefix)


def strip_remarks(header: str) -> str:
    """Remove up to three trailing brackets that hold a unit or the like, and not a level."""
    for _ in range(3):
        match = _LAST_BRACKET.fullmatch(header) if header.endswith((")", "]")) else None
        if not match or parse_level(match[2]):
            break
        header = match[1]
    return header


def to_probabilities(levels: Sequence[Level], *, allow_limits: bool = False) -> list[float]:
    """Numbers without a percent sign are probabilities if none is above 1.

    With `allow_limits`, a 1 among fractions is 100%. Q1 and Q3 without Q2 are quartiles.
    """
    plain = [level for level in levels if not level.is_percent]
    numbers = {level.number for level in plain}
    if {1, 3} <= numbers <= {0, 1, 3, 4} and all(level.prefix == "q" for level in plain):
        divisor = 4
    elif allow_limits and min(numbers, default=1) < 1:
        divisor = 100 if max(numbers) > 1 else 1
    else:
        divisor = 100 if max(numbers, default=0) >= 1 else 1
    return [round(x.number / (100 if x.is_percent else divisor), 10) for x in levels]


def format_level(level: float) -> str:
    return f"{level * 100:.10g}%"
