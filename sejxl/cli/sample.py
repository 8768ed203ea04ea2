"""The command sample."""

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
def sample(
    study: StudyFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DRAWS", help="A new .csv or .xlsx file.")
    ],
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many draws.")] = 1000,
    set_pairs: SetOption = None,
    map_pairs: MapOption = None,
) -> None:
    """Write random draws of the targets, for a Monte Carlo model."""
    from sejxl.cli.draws import write_draws

    if output.suffix.lower() not in (".csv", ".xlsx"):
        raise typer.BadParameter(f"{output.name} must end in .csv or .xlsx.", param_hint="--output")
    settings = parse_settings(set_pairs, map_pairs)
    with report_study_errors(study):
        report_result(write_draws(study, output, count, settings))
