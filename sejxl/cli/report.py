"""The command report."""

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
def report(
    study: StudyFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="REPORT.docx", help="By default, STUDY.docx."),
    ] = None,
    names: Annotated[
        bool, typer.Option("--names", help="Name experts and reviewers, instead of using codes.")
    ] = False,
    key: Annotated[
        Path | None, typer.Option("--key", metavar="KEY.csv", help="Write the key to the codes.")
    ] = None,
    set_pairs: SetOption = None,
    map_pairs: MapOption = None,
) -> None:
    """Write a Word report for a client or a committee."""
    from sejxl.workflow.word_report import write_report

    settings = parse_settings(set_pairs, map_pairs)
    output = output or study.resolve().with_suffix(".docx")
    with report_study_errors(study):
        report_result(write_report(study, output, names=names, key=key, **settings))
