"""Generates the Basic and VBA function behind each declared cell function."""

import re
from collections.abc import Iterable
from pathlib import Path
from textwrap import shorten

from sejxl.hosts.probe import get_addin_functions
from sejxl.io.xlsx import NAME_PREFIX
from sejxl.study.declaration import Argument, CellFunction
from sejxl.study.registry import get_tables

FIT = "SEJ_FIT"
FIT_HELP = "Fits a result into a fixed block of cells, for programs in which results do not spill."
FIT_ARGUMENTS = {
    "result": "The formula of another SEJ function.",
    "height": "The number of rows in the block.",
    "breadth": "The number of columns in the block.",
}
_MAX_HELP_LENGTH = 255


def read_source(name: str) -> str:
    """Read a file of `xl`, which is inside an installed package and beside a checked-out one."""
    package = Path(__file__).parents[1]
    directory = package / "xl" if (package / "xl").is_dir() else package.parent / "xl"
    return (directory / name).read_text(encoding="utf-8")


def list_function_names() -> list[str]:
    return [FIT, *get_addin_functions()]


def get_defined_name(argument: Argument) -> str:
    """The defined name that a template has for this argument, if any."""
    return f"{NAME_PREFIX}{argument.table}" if argument.table else ""


def list_table_arguments(function: CellFunction) -> list[Argument]:
    """The arguments that can only be tables. A formula that gives none means the named ones."""
    return [argument for argument in function.arguments if argument.table and not argument.setting]


def format_literal(text: str) -> str:
    """An expression for any text in plain ASCII, since source code has only a local code page."""
    units = memoryview(text.encode("utf-16", "surrogatepass")[2:]).cast("H")
    pieces = re.findall(r"[ -~]{1,400}|.", "".join(map(chr, units)), re.DOTALL)
    terms = [
        '"' + piece.replace('"', '""') + '"' if " " <= piece[0] <= "~" else f"ChrW({ord(piece)})"
        for piece in pieces
    ]
    # A line holds 1,023 characters, and a statement 25 lines.
    lines = (" & ".join(terms[start : start + 20]) for start in range(0, len(terms), 20))
    return " & _\n        ".join(lines) or '""'


def _format_array(items: Iterable[str]) -> str:
    return f"Array({', '.join(items)})"


def format_function(name: str, expression: str, parameters: Iterable[str] = ()) -> str:
    signature = f"{name}({', '.join(parameters)})"
    return f"Public Function {signature}\n    {name} = {expression}\nEnd Function\n"


def generate_basic_functions() -> str:
    """For LibreOffice, which shows no argument names and reserves many words."""
    functions = []
    for name, function in get_addin_functions().items():
        indices = range(len(function.arguments))
        values = _format_array(
            f"SejConvertArgument({_format_gap_condition(function, n)}, arg{n})" for n in indices
        )
        parameters = (f"Optional arg{n}" for n in indices)
        functions.append(format_function(name, f'SejCalculate("{name}", {values})', parameters))
    return "\n".join(functions)


def _format_gap_condition(function: CellFunction, index: int) -> str:
    """When a 0 means an omitted argument: Calc passes a gap, but not a trailing one, as 0."""
    argument = function.arguments[index]
    if argument in list_table_arguments(function):
        return "True"
    if argument.required or index == len(function.arguments) - 1:
        return "False"
    return f"Not IsMissing(arg{index + 1})"


def generate_vba_functions() -> str:
    functions = ["Option Explicit\n", format_function(FIT, "SejFitToCaller(result)", FIT_ARGUMENTS)]
    for name, function in get_addin_functions().items():
        names = [argument.name for argument in function.arguments]
        no_tables = " And ".join(
            f"IsMissing({table.name})" for table in list_table_arguments(function)
        )
        tables = _format_array(
            format_literal(get_defined_name(argument)) for argument in function.arguments
        )
        parts = ", _\n        ".join(
            [f'"{name}"', no_tables or "False", tables, _format_array(names)]
        )
        parameters = (f"Optional {argument}" for argument in names)
        functions.append(format_function(name, f"SejCalculate({parts})", parameters))
    return "\n".join(functions)


def generate_vba_lists() -> str:
    """The functions from which the repair learns our function names and defined names."""
    defined_names = "".join(f"{NAME_PREFIX}{table}|" for table in get_tables())
    return format_function(
        "SejListFunctions", format_literal("|".join(list_function_names()))
    ) + format_function("SejListDefinedNames", format_literal(f"|{defined_names}"))


def generate_vba_descriptions() -> str:
    """The procedure that puts every function's help into Excel's function wizard."""
    descriptions = [
        (f.name, f"SEJ {f.category}", f.help, [argument.help for argument in f.arguments])
        for f in get_addin_functions().values()
    ]
    descriptions.append((FIT, "SEJ layout", FIT_HELP, list(FIT_ARGUMENTS.values())))
    lines = ["Public Sub SejDescribeFunctions()", "    Dim helps() As String"]
    for name, category, summary, argument_helps in descriptions:
        lines.append(f"    ReDim helps(1 To {len(argument_helps)})")
        lines += (
            f"    helps({n}) = {_format_help(text)}" for n, text in enumerate(argument_helps, 1)
        )
        lines.append(
            f'    Application.MacroOptions Macro:="{name}", Category:={format_literal(category)}, '
            f"_\n        ArgumentDescriptions:=helps, Description:={_format_help(summary)}"
        )
    return "\n".join([*lines, "End Sub\n"])


def _format_help(text: str) -> str:
    return format_literal(shorten(text.replace("`", ""), _MAX_HELP_LENGTH, placeholder="..."))
