"""Dispatch a cell function by name."""

from collections.abc import Sequence
from functools import cache
from inspect import unwrap

from sejxl.core.errors import InputError, SejError
from sejxl.core.formatting import format_count
from sejxl.io.cells import suggest_name
from sejxl.io.grid import Grid
from sejxl.output.values import ERROR_MARK, Result, to_cells
from sejxl.study.check import declare_check
from sejxl.study.declaration import CellFunction, read_single_value, to_grid
from sejxl.study.kind import StudyKind
from sejxl.study.registry import create_study, get_kinds, get_rules
from sejxl.tables.setting_values import parse_setting

_MAX_ERRORS_PER_CELL = 3


def get_functions() -> dict[str, CellFunction]:
    """Return every cell function by name, in the order of the manual."""
    return _index_functions(get_kinds())


@cache
def _index_functions(kinds: tuple[StudyKind, ...]) -> dict[str, CellFunction]:
    functions = [declare_check(kinds), *(function for kind in kinds for function in kind.functions)]
    return {function.name: function for function in functions}


def call(name: str, *arguments: object) -> Result:
    """Calculate a cell function, such as `call("SEJ_WEIGHTS", answers, items)`.

    This is what the add-ins use.

    Parameters
    ----------
    name : str
        The function's name, in any letter case.
    *arguments
        Its arguments in order. A range is a list of rows; None is a blank or an omitted argument.

    Returns
    -------
    list of lists, or a single value
        Rows with the header first and "" for a blank. Invalid input does not raise: it gives one
        text that starts with #SEJ.
    """
    try:
        function = get_functions().get(name.upper())
        if function is None:
            raise InputError.from_location(
                "", f"there is no function {name}.{suggest_name(name, get_functions())}"
            )
        return to_cells(evaluate_function(function, arguments))
    except SejError as error:
        return format_error_cell(error)


def evaluate_function(function: CellFunction, values: Sequence[object]) -> object:
    if len(values) > len(function.arguments):
        raise InputError.from_location(
            "", f"there are too many arguments for {function.signature}."
        )
    tables: dict[str, Grid] = {}
    settings: dict[str, object] = {}
    keywords: dict[str, object] = {}
    for position, argument in enumerate(function.arguments):
        label = argument.table or f"The argument {argument.name}"
        grid = to_grid(values[position] if position < len(values) else None, label)
        if grid.is_empty:
            if argument.required:
                raise InputError.from_location(
                    "", f"{argument.name} is missing from {function.signature}."
                )
        elif argument.read:
            keywords[argument.name] = argument.read(grid)
        elif argument.setting and not (argument.table and len(grid.find_filled_cells()) > 1):
            settings[argument.setting] = _read_setting_argument(argument.setting, grid)
        elif argument.table:
            tables[argument.table] = grid
    compute = unwrap(function.python)  # skips the DataFrame of `return_frame`
    if function.takes_study:
        return compute(create_study(tables).with_settings(**settings), **keywords)
    return compute(**keywords, **settings)


def format_error_cell(error: SejError) -> str:
    errors = [str(problem) for problem in error.problems if problem.level == "error"]
    omitted_count = len(errors) - _MAX_ERRORS_PER_CELL
    suffix = f" And {format_count(omitted_count, 'more error')}." if omitted_count > 0 else ""
    return f"{ERROR_MARK} {' | '.join(errors[:_MAX_ERRORS_PER_CELL])}{suffix}"


def _read_setting_argument(name: str, grid: Grid) -> object:
    cells = [grid.get_value(*position) for position in grid.find_filled_cells()]
    is_list = (rule := get_rules()[name]).holds == "levels" and len(cells) > 1
    return parse_setting(name, rule, cells if is_list else read_single_value(grid), grid.name)
