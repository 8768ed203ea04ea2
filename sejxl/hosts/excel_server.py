"""The three functions that the add-in's VBA calls through xlwings.

xlwings picks its converters by their annotations, and has none for a union.
"""

import signal
from _thread import interrupt_main
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import chain
from threading import Timer
from typing import Any

import xlwings

from sejxl.hosts.cells import calculate_formula
from sejxl.hosts.limits import CELL_TIMEOUT_SECONDS, MAX_ARRAY_TEXT_LENGTH, MAX_RESULT_ROWS
from sejxl.hosts.repair import has_addin_call, strip_addin_paths
from sejxl.output.values import ERROR_MARK, Result, Value

# Excel's numbers are floats. An integer is an error value: its VBA error number plus this.
_ERROR_BASE = -2146828288
_ERRORS = {
    2000: "#NULL!",
    2007: "#DIV/0!",
    2015: "#VALUE!",
    2023: "#REF!",
    2029: "#NAME?",
    2036: "#NUM!",
    2042: "#N/A",
    2043: "#GETTING_DATA",
    2045: "#SPILL!",
    2046: "#CONNECT!",
    2047: "#BLOCKED!",
    2048: "#UNKNOWN!",
    2049: "#FIELD!",
    2050: "#CALC!",
    2051: "#BUSY!",
}
_PLAIN_TYPES = {float, str, bool, type(None)}

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_entry_point: _Decorator = xlwings.func
# xlwings' own conversion calls a function per cell.
_raw_arguments: _Decorator = xlwings.arg("*arguments", "raw")
_raw_result: _Decorator = xlwings.ret("raw")


@_raw_arguments
@_raw_result
def calculate_cell(name, *arguments):  # type: ignore[no-untyped-def]  # would replace "raw"
    """`arguments` alternates the values of an argument with the origin of its range."""
    pairs = zip(arguments[::2], arguments[1::2], strict=True)
    return _encode_result(_calculate_with_timeout(name, [_decode_argument(*x) for x in pairs]))


@_entry_point
def run_command(name: str, *arguments: str) -> list[str]:
    from sejxl.hosts import ribbon

    return ribbon.dispatch_command(name, *(argument or "" for argument in arguments))


@_entry_point
def repair_formula(formula: str) -> list[object]:
    """Return whether `formula` calls the add-in, and the formula to enter."""
    return [has_addin_call(formula), strip_addin_paths(formula)]


def _calculate_with_timeout(name: str, arguments: Sequence[object]) -> Result:
    # interrupt_main does nothing in a process that inherited an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = Timer(CELL_TIMEOUT_SECONDS, interrupt_main)
    try:
        try:
            timer.start()
            return calculate_formula(name, arguments)
        finally:
            timer.cancel()
            timer.join()
    except KeyboardInterrupt:
        return (
            f"{ERROR_MARK} {name} exceeded a cell's time limit of {CELL_TIMEOUT_SECONDS} seconds. "
            "Choose Write results on the SEJ tab, which has no time limit."
        )


def _decode_argument(values: Any, origin: tuple[str, int, int] | None) -> object:
    if not isinstance(values, tuple):
        values = ((values,),)
    elif not isinstance(values[0], tuple):
        values = (values,)
    if not _PLAIN_TYPES.issuperset(map(type, chain.from_iterable(values))):
        values = [list(map(_decode_value, row)) for row in values]
    if origin is None:
        return values[0][0] if len(values) == len(values[0]) == 1 else values
    sheet, top, left = origin
    return {"rows": values, "sheet": sheet, "top": top - 1, "left": left - 1}


def _decode_value(value: object) -> object:
    if type(value) is int and 0 <= value - _ERROR_BASE < 0x10000:
        return _ERRORS.get(value - _ERROR_BASE, "#ERROR!")
    if isinstance(value, datetime):  # pywin32's subclass, marked as UTC
        return datetime.combine(value.date(), value.time())
    return value


def _encode_result(result: Result) -> list[list[Value]]:
    if not isinstance(result, list):
        return [[result]]
    if len(result) > MAX_RESULT_ROWS:
        return _encode_result(
            f"{ERROR_MARK} This result has {len(result):,} rows, and a formula can return "
            f"{MAX_RESULT_ROWS:,}. Ask for fewer rows, or choose Write results on the SEJ tab."
        )
    return [[_truncate_text(x) if isinstance(x, str) else x for x in row] for row in result]


def _truncate_text(text: str) -> str:
    if len(text) <= MAX_ARRAY_TEXT_LENGTH:
        return text
    return f"{text[: MAX_ARRAY_TEXT_LENGTH - 3]}..."
