"""Find formulas that would disagree with a batch run of their own workbook."""

import re
from collections.abc import Iterator
from pathlib import Path

from sejxl.core.errors import Problem
from sejxl.core.formatting import format_list
from sejxl.io.grid import Grid
from sejxl.io.xlsx import iter_formulas
from sejxl.study.declaration import CellFunction
from sejxl.study.dispatch import get_functions
from sejxl.study.model import Study
from sejxl.study.registry import get_kinds, get_rules

_CALL = re.compile(r"(SEJ_\w+)\($", re.IGNORECASE)


def collect_formula_warnings(path: Path, study: Study) -> Iterator[Problem]:
    """Warn of each formula that leaves out a table that is in use."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return
    used_tables = _list_used_tables(study)
    for where, formula in iter_formulas(path):
        for function, passed in _iter_calls(formula) if "SEJ_" in formula.upper() else ():
            tables = {index: a.table for index, a in enumerate(function.arguments) if a.table}
            missing = [
                table
                for index, table in tables.items()
                if index not in passed and table in used_tables
            ]
            # Without any table, a function takes the workbook's named ones.
            if missing and passed & tables.keys():
                yield Problem(
                    "warning",
                    where,
                    f"{function.name} is not given {format_list(missing)}, so it can differ from "
                    "the "
                    f"results of sejxl run. Its arguments are {function.signature}.",
                )


def _list_used_tables(study: Study) -> set[str]:
    """List the tables that can change a result."""
    used_tables = {
        name for name, (grid, *_) in study.tables.items() if not Grid(grid.rows[1:]).is_empty
    }
    used_tables.discard("Settings")
    rules = get_rules()
    if "Settings" in study.tables and any(
        rules[name].affects_results for name in study.changed_settings
    ):
        used_tables.add("Settings")
    return used_tables.difference(*(kind.list_inert_tables(study) for kind in get_kinds()))


def _iter_calls(formula: str) -> Iterator[tuple[CellFunction, set[int]]]:
    """Yield each SEJ function in a formula, with the indices of the arguments that it is passed."""
    from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError

    try:
        tokens = Tokenizer(formula).items
    except TokenizerError:
        return
    call_stack: list[tuple[str, list[bool]]] = [("", [False])]
    for token in tokens:
        if token.subtype == Token.CLOSE and len(call_stack) > 1:
            start, is_passed = call_stack.pop()
            if (name := _CALL.search(start)) and name[1].upper() in get_functions():
                yield (
                    get_functions()[name[1].upper()],
                    {index for index, is_present in enumerate(is_passed) if is_present},
                )
        elif token.type == Token.SEP:
            call_stack[-1][1].append(False)
        elif token.type != Token.WSPACE:
            call_stack[-1][1][-1] = True
            if token.subtype == Token.OPEN:
                call_stack.append((token.value, [False]))
