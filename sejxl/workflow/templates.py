"""Evaluate a template's formulas, and build its workbook."""

from collections.abc import Callable, Mapping
from pathlib import Path

from sejxl.core.errors import InputError
from sejxl.core.formatting import format_list
from sejxl.io.atomic import write_new_file
from sejxl.output.template import Block, TableReference, Template
from sejxl.output.template_writer import write_template
from sejxl.output.values import Result
from sejxl.study.dispatch import call, get_functions
from sejxl.study.registry import get_kind
from sejxl.workflow.command import PathInput


def create_template(
    kind: str, path: PathInput, *, example: bool = False, protocol: str | None = None
) -> Path:
    """Write a workbook to fill in, with live results, without replacing any file.

    Parameters
    ----------
    kind : {"elicitation", "dependence", "review"}
    path : path
        The suffix .xlsx is added if it is missing.
    example : bool, default False
        Whether to fill the workbook with an invented study.
    protocol : {"cooke", "idea", "shelf"}, optional
        Selects an elicitation's columns and settings.

    Returns
    -------
    Path
        The workbook.
    """
    template = select_template(kind, protocol)(example)
    path = Path(path if Path(path).suffix.lower() == ".xlsx" else f"{path}.xlsx")
    write_new_file(path, build_template_workbook(template))
    return path


def select_template(kind_name: str, protocol: str | None) -> Callable[[bool], Template]:
    kind = get_kind(kind_name)
    if protocol is None:
        return kind.build_template
    if protocol.lower() not in kind.operations.protocols:
        choices = format_list(kind.operations.protocols, conjunction="or") or "omitted"
        raise InputError.from_location(
            "", f"protocol must be {choices} for {kind.description}, not {protocol!r}."
        )
    return kind.operations.protocols[protocol.lower()]


def list_arguments(template: Template, function: str, values: Mapping[str, object]) -> list[object]:
    """List a function's arguments: those in `values`, and otherwise the template's tables."""
    tables = {name: TableReference(name) for name in template.tables}
    arguments = [
        values.get(argument.name, tables.get(argument.table or ""))
        for argument in get_functions()[function].arguments
    ]
    while arguments and arguments[-1] is None:
        arguments.pop()
    return arguments


def build_template_workbook(template: Template) -> bytes:
    grids = template.tables

    def evaluate_block(block: Block) -> tuple[list[object], Result]:
        arguments = list_arguments(template, block.function, block.arguments)
        values = (grids[x.name] if isinstance(x, TableReference) else x for x in arguments)
        return arguments, call(block.function, *values)

    return write_template(template, evaluate_block)
