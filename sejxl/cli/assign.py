"""The command assign."""

from pathlib import Path
from typing import Annotated

import typer

from sejxl.cli.options import (
    MapOption,
    SetOption,
    StudyFile,
    parse_settings,
    report_result,
    report_study_errors,
)

app = typer.Typer()


@app.command()
def assign(
    study: StudyFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="NEW", help="By default STUDY-assigned.xlsx."),
    ] = None,
    set_pairs: SetOption = None,
    map_pairs: MapOption = None,
) -> None:
    """Assign reviewers to proposals, and write the study again with an Assignments table."""
    from sejxl.workflow.assign import write_assignment

    settings = parse_settings(set_pairs, map_pairs)
    with report_study_errors(study):
        report_result(write_assignment(study, output, **settings))
