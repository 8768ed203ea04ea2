"""The commands run, check and new."""

import json
import sys
from enum import StrEnum
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sejxl.cli.options import MapOption, SetOption, parse_settings, translate_usage_errors
from sejxl.cli.terminal import print_message, show_progress, strip_control_characters
from sejxl.core.formatting import format_count
from sejxl.core.kinds import KIND_MODULES

if TYPE_CHECKING:
    from sejxl.workflow.batch import Analysis
    from sejxl.workflow.summary import StudyOutcome

app = typer.Typer()

Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Files, or folders to search.")
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes to use; by default one per core.")
]
Kind = StrEnum("Kind", list(KIND_MODULES))  # type: ignore[misc]

_MAX_PRINTED_PROBLEMS = 50


@app.command()
def run(
    paths: Paths,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIR", file_okay=False, help="By default, ./results."
        ),
    ] = None,
    set_pairs: SetOption = None,
    map_pairs: MapOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the results, and write files only with -o.")
    ] = False,
    studies: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="A table of study and field, to group the summary by."),
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Analyse studies, and write a results workbook for each and a summary of all."""
    from sejxl.workflow.fields import read_fields
    from sejxl.workflow.run import run as run_studies

    settings, separators = parse_settings(set_pairs, map_pairs), chain("{", repeat(","))
    if studies:
        with translate_usage_errors("--studies"):
            read_fields(studies)

    first_outcomes: list[StudyOutcome] = []

    def print_study(analysis: "Analysis") -> None:
        _print_problems(analysis.outcome, "error")
        if not first_outcomes:
            first_outcomes.append(analysis.outcome)
        if as_json:
            print(next(separators), _encode_json(analysis))

    with show_progress(not (as_json and sys.stdout.isatty())):
        result = run_studies(
            paths,
            output or (None if as_json else "results"),
            studies=studies,
            jobs=jobs,
            on_study=print_study,
            with_tables=as_json,
            **settings,
        )
    if as_json:
        print("}")
    if len(result.studies) == 1:
        _print_problems(first_outcomes[0], "warning")
    for outcome in result.studies:
        _print_read_summary(outcome)
    for notice in (x for x in result.problems if x.level == "warning"):
        print_message(notice.sentence)
    print_message(result.message + f" Open {result.main_file}." * bool(result.main_file))
    raise typer.Exit(result.problems.has_errors)


@app.command()
def check(
    paths: Paths, set_pairs: SetOption = None, map_pairs: MapOption = None, jobs: Jobs = None
) -> None:
    """List every problem in studies, with its sheet and cell."""
    from sejxl.workflow.run import check_files

    settings = parse_settings(set_pairs, map_pairs)
    study_count = error_count = warning_count = 0
    with show_progress(not sys.stdout.isatty()):
        for outcome in check_files(paths, jobs=jobs, **settings):
            for problem in outcome.problems:
                print(strip_control_characters(f"{outcome.path}: {problem.level}: {problem}"))
            _print_read_summary(outcome)
            study_count += 1
            error_count += len(outcome.errors)
            warning_count += outcome.warning_count
    counts = f"{format_count(error_count, 'error')} and {format_count(warning_count, 'warning')}"
    summary = counts if error_count or warning_count else "no problems"
    print_message(f"{format_count(study_count, 'study')} checked: {summary}.")
    raise typer.Exit(error_count > 0)


@app.command()
def new(
    kind: Annotated[Kind, typer.Argument(case_sensitive=False, help="Which template.")],
    path: Annotated[Path, typer.Argument(help="The workbook to make.")],
    example: Annotated[
        bool, typer.Option("--example", help="Fill it with an invented example.")
    ] = False,
    protocol: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For an elicitation: cooke (default), idea or shelf."),
    ] = None,
) -> None:
    """Make a workbook to fill in, with live results."""
    from sejxl.workflow.templates import create_template, select_template

    with translate_usage_errors("--protocol"):
        select_template(kind, protocol)
    print_message(f"Made {create_template(kind, path, example=example, protocol=protocol)}.")


def _print_problems(outcome: "StudyOutcome", level: str) -> None:
    problems = [problem for problem in outcome.problems if problem.level == level]
    for problem in problems[:_MAX_PRINTED_PROBLEMS]:
        print_message(f"{outcome.path}: {'warning: ' * (level == 'warning')}{problem}")
    if len(problems) > _MAX_PRINTED_PROBLEMS:
        print_message(f"sejxl check lists all {len(problems):,} {level}s of {outcome.path}.")


def _print_read_summary(outcome: "StudyOutcome") -> None:
    if outcome.read_summary:
        print_message(f"{outcome.name}: {outcome.read_summary}")


def _encode_json(analysis: "Analysis") -> str:
    problems = [
        {"level": problem.level, "where": problem.where, "problem": problem.sentence}
        for problem in analysis.outcome.problems
    ]
    tables = analysis.tables | {"problems": problems}
    return f"{json.dumps(analysis.outcome.name)}: {json.dumps(tables, allow_nan=False)}"
