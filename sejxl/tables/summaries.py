"""Decide whether a row or column called Total, Mean or the like summarises the others."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.io.cells import format_cell, split_words
from sejxl.tables.mapping import IGNORE, describe_mapping

_Statistics = tuple[Callable[..., Any], ...]
_SUMS_OR_MEANS: _Statistics = (np.sum, np.mean)
_STATISTICS: dict[str, _Statistics] = {
    **dict.fromkeys(("total", "totals", "grandtotal", "subtotal"), _SUMS_OR_MEANS),
    **dict.fromkeys(("average", "avg", "mean"), (np.mean,)),
    **dict.fromkeys(("pooled", "consensus", "combined", "decisionmaker"), (np.mean, np.median)),
    "sum": (np.sum,),
    "median": (np.median,),
}
# These are also people's names and initials, so numbers that do not follow are data.
_WEAK_STATISTICS: dict[str, _Statistics] = {
    **dict.fromkeys(("max", "maximum"), (np.max,)),
    **dict.fromkeys(("min", "minimum"), (np.min,)),
    **dict.fromkeys(
        ("sd", "std", "stdev", "stddev", "devstd", "devst", "deviationstandard"),
        (np.std, partial(np.std, ddof=1)),
    ),
    **dict.fromkeys(("count", "number"), (len,)),
    **dict.fromkeys(("range", "spread"), (np.ptp,)),
    "dm": (np.mean, np.median),
    "variance": (np.var, partial(np.var, ddof=1)),
}
# "Mean score" and "Average of all experts" are summaries too.
_QUALIFIER = re.compile(
    r"(?:mark|score|grade|rating|point|vote|review|reviewer|proposal|expert)s?"
    r"|panel|group|grand|weighted|overall|final|of|per|all|the"
)
_STATISTIC = re.compile(
    r"pool|con|com|deci|dm|tot|sum|av|me|max|min|sd|st|cou|num|ran|spr|var", re.I
)


def is_summary_label(label: object, *, include_weak: bool = True) -> bool:
    if not isinstance(label, str) or len(label) >= 40 or label[-1:].isdigit():
        return False
    word = _strip_qualifiers(label)
    return word in _STATISTICS or (include_weak and word in _WEAK_STATISTICS)


def is_derived(label: object, summary: Floats, others: Floats) -> bool:
    """Whether each number in `summary` (n,) is the labelled statistic of `others` (m, n)."""
    word = _strip_qualifiers(str(label))
    statistics = _STATISTICS.get(word) or _WEAK_STATISTICS.get(word, ())
    for value, column in zip(summary.tolist(), others.T, strict=True):
        column = column[~np.isnan(column)]
        if value != value or (value == 0 and not len(column)):
            continue
        usable = statistics[: len(column)]  # one number has no sample standard deviation
        if not any(abs(each(column) - value) <= _get_tolerance(value) for each in usable):
            return False
    return not np.isnan(summary).all()


def describe_doubtful_summary(label: object, axis: str, meaning: str) -> str:
    """Explain that the `axis` ("row" or "column") called `label` needs a mapping."""
    return (
        f"this {axis} is called {format_cell(label)}, but its numbers do not follow from the "
        f"other {axis}s. To read it as data, add {describe_mapping({label: meaning})}. To leave "
        f"it out, add {describe_mapping({label: IGNORE})}."
    )


@lru_cache(maxsize=4096)
def _strip_qualifiers(label: str) -> str:
    if not _STATISTIC.search(label):  # spares splitting each of a million ids
        return ""
    return "".join(sorted(word for word in split_words(label) if not _QUALIFIER.fullmatch(word)))


def _get_tolerance(value: float) -> float:
    """Half the last decimal shown; a small whole number must be exact."""
    exponent = int(Decimal(f"{value:.12g}").as_tuple().exponent)
    rounding = 0.5 * 10.0**exponent if exponent < 0 or abs(value) >= 100 else 0
    return rounding + 1e-9 * abs(value)
