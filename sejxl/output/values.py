"""Convert results to plain cell values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from inspect import signature
from math import isinf
from typing import Any, ParamSpec

import numpy as np
import pandas as pd

Value = str | float | int | bool
Result = list[list[Value]] | Value
ResultColumns = Mapping[str, np.ndarray | Sequence[str]]
ERROR_MARK = "#SEJ"

_Parameters = ParamSpec("_Parameters")


def return_frame(
    compute_columns: Callable[_Parameters, ResultColumns],
) -> Callable[_Parameters, pd.DataFrame]:
    """Make a function that returns columns return a DataFrame.

    Cells call `__wrapped__`, since on a small study the DataFrame costs a tenth of the call.
    """

    @wraps(compute_columns)
    def build_frame(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> pd.DataFrame:
        return pd.DataFrame(dict(compute_columns(*args, **kwargs)))

    frame_signature = signature(compute_columns).replace(return_annotation=pd.DataFrame)
    vars(build_frame)["__signature__"] = frame_signature
    return build_frame


def to_cells(result: object) -> Result:
    if isinstance(result, pd.DataFrame):
        return [[str(name) for name in result.columns], *to_plain_rows(result)]
    if isinstance(result, dict):
        columns = (x.tolist() if isinstance(x, np.ndarray) else x for x in result.values())
        return [list(result), *_convert_rows(zip(*columns, strict=True))]
    if isinstance(result, np.ndarray) and result.size != 1:
        return _convert_rows(np.atleast_2d(result).tolist())
    return _convert_value(result.item() if isinstance(result, np.ndarray) else result)


def to_plain_rows(frame: pd.DataFrame) -> list[list[Value]]:
    """A result table's rows as plain values, with "" for a blank."""
    return _convert_rows(frame.to_numpy(dtype=object).tolist())


def _convert_rows(rows: Iterable[Iterable[Any]]) -> list[list[Value]]:
    # Testing for the usual values here, without a call for each, halves the time on large results.
    return [
        [
            x if (kind := type(x)) is str or kind is int or (kind is float and x - x == 0)
            else _convert_value(x)
            for x in row
        ]
        for row in rows
    ]  # fmt: skip


def _convert_value(value: object) -> Value:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, float) and isinf(value):
        return "infinite" if value > 0 else "-infinite"
    return value if isinstance(value, int | float) else str(value)
