"""SEJ_SELFTEST, with which the self-test tries the largest results that a cell allows."""

from sejxl.hosts.limits import MAX_RESULT_ROWS
from sejxl.output.values import ERROR_MARK, Result
from sejxl.study.declaration import Argument, CellFunction
from sejxl.study.dispatch import get_functions

_MAX_TEXT_LENGTH = 32_767


def build_probe_result(row_count: object, text_length: object) -> Result:
    """Used by the self-test: returns a column of numbers or, if row_count is 1, a text."""
    if row_count == 1 and text_length in range(_MAX_TEXT_LENGTH + 1):
        return "x" * int(float(str(text_length)))
    if row_count in range(2, MAX_RESULT_ROWS + 2):
        return [[index + 1] for index in range(int(float(str(row_count))))]
    return f"{ERROR_MARK} row_count or text_length is out of range."


PROBE = CellFunction(
    "SEJ_SELFTEST",
    "support",
    (
        Argument("row_count", "The number of rows.", required=True),
        Argument("text_length", "The number of characters.", required=True),
    ),
    build_probe_result,
)


def get_addin_functions() -> dict[str, CellFunction]:
    return {**get_functions(), PROBE.name: PROBE}
