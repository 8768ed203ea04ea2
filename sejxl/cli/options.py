"""The options that every command on a study takes, and the reporting of its result."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sejxl.cli.terminal import print_message
from sejxl.core.errors import SejError
from sejxl.core.formatting import format_count

if TYPE_CHECKING:
    from sejxl.workflow.command import CommandResult

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's file.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting.")
]
MapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="NAME=MEANING",
        help="Read a sheet, header or row label as a table, column or level, or ignore it.",
    ),
]


def parse_settings(set_pairs: list[str] | None, map_pairs: list[str] | None) -> dict[str, Any]:
    """Return the keyword settings that --set and --map stand for."""
    from sejxl.study.registry import create_study, get_rules
    from sejxl.tables.settings import read_overrides

    for option, pairs in (("--set", set_pairs), ("--map", map_pairs)):
        for pair in (pair for pair in pairs or () if "=" not in pair):
            raise typer.BadParameter(f"write NAME=VALUE, not {pair}.", param_hint=option)
    with translate_usage_errors("--set"):
        settings = read_overrides(dict(x.split("=", 1) for x in set_pairs or ()), get_rules())
    if map_pairs:
        settings["mapping"] = dict(pair.rsplit("=", 1) for pair in map_pairs)
        with translate_usage_errors("--map"):
            create_study({}).with_settings(**settings)
    return settings


@contextmanager
def translate_usage_errors(parameter: str) -> Iterator[None]:
    try:
        yield
    except SejError as error:
        raise typer.BadParameter(str(error), param_hint=parameter) from error


@contextmanager
def report_study_errors(study: Path) -> Iterator[None]:
    """Print the errors that stop a command, and exit with status 1."""
    try:
        yield
    except SejError as error:
        for problem in error.problems:
            if problem.level == "error":
                print_message(f"error: {study}: {problem}")
        raise typer.Exit(1) from error


def report_result(result: "CommandResult") -> None:
    """Print the problems and the message, and exit with status 1 if there are errors."""
    for problem in sorted(result.problems, key=lambda problem: problem.level == "error"):
        print_message(f"{problem.level}: {problem}")
    error_count = sum(problem.level == "error" for problem in result.problems)
    if result.files:
        advice = f" {format_count(error_count, 'error')} above must be corrected."
        print_message(result.message + advice * bool(error_count))
    raise typer.Exit(error_count > 0)
