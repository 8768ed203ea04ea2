"""Every function through every interface, on a usual input and on one ten times larger."""

import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from xlsxwriter.utility import xl_rowcol_to_cell

import sejxl
from benchmarks import inputs
from benchmarks.harness import (
    format_megabytes,
    format_seconds,
    measure_allocation,
    measure_command,
    measure_time,
    print_table,
)
from benchmarks.inputs import Tables
from benchmarks.libreoffice import LibreOffice
from sejxl.hosts.libreoffice import find_program
from sejxl.study.declaration import CellFunction, to_grid
from sejxl.study.dispatch import get_functions
from sejxl.study.loading import resolve_study

STUDIES = {
    "elicitation": lambda size: inputs.generate_elicitation(experts=12 * size),
    "dependence": lambda size: inputs.generate_dependence(experts=12 * size),
    "review": lambda size: inputs.generate_review(250 * size, 66 * size),
}


def build_arguments(function: CellFunction, tables: Tables, size: int) -> list[Any]:
    """The study's tables, and for the other arguments values that grow with `size`."""
    variables = 19 if size > 1 else 6
    network = inputs.generate_dependence(1, variables)["Reference"]
    matrix = sejxl.call("SEJ_CORRELATION", network)
    fractions = [[n / (50 * size + 1)] for n in range(1, 50 * size + 1)]
    scalar_arguments = {
        "SEJ_CDF": {"item": "T1", "values": [[1000 * x] for (x,) in fractions]},
        "SEJ_SAMPLE": {"count": 100 * size},
        "SEJ_REH_TEST": {"percentiles": fractions},
        "SEJ_CORRELATION": {"expert": "E1"},
        "SEJ_ASSIGN": {
            "proposals": [["proposal"], *([f"P{n}"] for n in range(250 * size))],
            "reviewers": [["reviewer"], *([f"R{n}"] for n in range(66 * size))],
            "settings": [["reviews_per_proposal", 3], ["budget", 9.0]],
        },
        "SEJ_ARCS": {"matrix": matrix},
        "SEJ_HELLINGER": {"first": matrix, "second": matrix},
        "SEJ_GROUP_TEST": {"groups": [["A", "B", "C"], *([x, x * x, 1 - x] for (x,) in fractions)]},
    }.get(function.name, {})
    return [
        scalar_arguments.get(argument.name, tables.get(argument.table or ""))
        for argument in function.arguments
    ]


def call_function(function: CellFunction, arguments: list[Any]) -> Any:
    result = sejxl.call(function.name, *arguments)
    if isinstance(result, str) and result.startswith("#SEJ"):
        raise RuntimeError(f"{function.name}: {result}")
    return result if isinstance(result, list) else [[result]]


def time_python(function: CellFunction, arguments: list[Any]) -> float:
    """The time on a study that has been read already."""
    keywords = {
        argument.name: argument.read(to_grid(value, argument.name))
        for argument, value in zip(function.arguments, arguments, strict=True)
        if argument.read and value is not None
    }
    pairs = zip(function.arguments, arguments, strict=True)
    tables = {argument.table: value for argument, value in pairs if argument.table and value}
    study = [resolve_study(tables, {})] if function.takes_study else []
    function.python(*study, **keywords)
    return measure_time(partial(function.python, *study, **keywords), 1)


def time_libreoffice(office: Any, function: CellFunction, arguments: list[Any]) -> float:
    """The time from changing a number in the input to having the new result."""
    result, references, edits = call_function(function, arguments), [], []
    with office.open() as book:
        for index, value in enumerate(arguments):
            if not isinstance(value, list):
                references.append("" if value is None else f'"{value}"')
                continue
            book.set(f"In{index}!A1", value)
            references.append(
                f"$In{index}.A1:{xl_rowcol_to_cell(len(value) - 1, len(value[0]) - 1)}"
            )
            row = len(value) // 2 if function.arguments[index].table else 1
            edits += [
                (f"In{index}!{xl_rowcol_to_cell(row, column)}", cell)
                for column, cell in enumerate(value[row])
                if isinstance(cell, float)
            ]
        book.set("Out!A1", None)
        block = f"Out!A1:{xl_rowcol_to_cell(len(result) + 4, len(result[0]) - 1)}"
        book.enter(block, f"={function.name}({';'.join(references).rstrip(';')})")
        address, value = edits[-1]
        # Each edit is a new value, so that the cache cannot help.
        values = (value * (1 - step * 1e-12) - step * 1e-13 for step in range(1, 9))

        def edit_input() -> None:
            book.set(address, next(values))
            if str(first_cell := book.get("Out!A1")[0][0]).startswith("#"):
                raise RuntimeError(f"{function.name}: {first_cell}")

        return measure_time(edit_input, 1)


def measure_functions(office: Any) -> Iterator[list[str]]:
    for function in get_functions().values():
        measured = []
        for size in (1, 10):
            tables = STUDIES[function.category](size)
            arguments = build_arguments(function, tables, size)
            job = partial(call_function, function, arguments)
            if size == 1:
                job()  # imports what the function needs
            measured.append(
                [
                    format_seconds(measure_time(job, 1)),
                    format_seconds(time_python(function, arguments)),
                    format_seconds(time_libreoffice(office, function, arguments))
                    if office
                    else "-",
                    format_megabytes(measure_allocation(job)),
                ]
            )
        yield [f"`{function.name}`", *map(" / ".join, zip(*measured, strict=True))]


def measure_commands() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as directory:
        for kind, study in STUDIES.items():
            paths = [inputs.write_workbook(Path(directory, f"{n}.xlsx"), study(n)) for n in (1, 10)]
            for arguments in (["check"], ["run", "-o", directory]):
                times, peaks = zip(
                    *(measure_command(*arguments, path) for path in paths), strict=True
                )
                yield [
                    f"`sejxl {arguments[0]}`, {kind}",
                    " / ".join(map(format_seconds, times)),
                    " / ".join(map(format_megabytes, peaks)),
                ]


def main() -> None:
    with LibreOffice() if find_program() else nullcontext() as office:
        header = ["Function", "`sejxl.call`", "Python", "LibreOffice", "Memory allocated"]
        print_table(header, measure_functions(office))
    print_table(["Command", "Time", "Peak memory"], measure_commands())


if __name__ == "__main__":
    main()
