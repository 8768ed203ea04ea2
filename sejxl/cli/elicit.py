"""The commands forms, collect, feedback, anonymise and convert."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sejxl.cli.options import (
    MapOption,
    SetOption,
    StudyFile,
    parse_settings,
    report_result,
    report_study_errors,
    translate_usage_errors,
)

app = typer.Typer()

OutputDirectory = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", file_okay=False, help="Where to write.")
]
OutputFile = Annotated[
    Path, typer.Argument(metavar="OUT", help="The file to write: .xlsx, .csv, .dtt or .json.")
]


@app.command()
def forms(
    study: StudyFile,
    output: OutputDirectory = Path("forms"),
    second_round: Annotated[
        bool,
        typer.Option("--second-round", help="Show each their earlier answers beside the group's."),
    ] = False,
    as_listed: Annotated[
        bool,
        typer.Option(
            "--as-listed", help="Keep the items' order and ids, which may show the seeds."
        ),
    ] = False,
    ask: Annotated[
        Literal["seeds", "targets", "all"] | None,
        typer.Option(help="Which items; by default all, and in a second round the targets."),
    ] = None,
    allow_leaks: Annotated[
        bool,
        typer.Option("--allow-leaks", help="Accept a question that contains a realisation."),
    ] = False,
    set_pairs: SetOption = None,
    map_pairs: MapOption = None,
) -> None:
    """Make a form for each expert or reviewer."""
    from sejxl.workflow.forms import make_forms

    settings = parse_settings(set_pairs, map_pairs)
    with report_study_errors(study):
        report_result(
            make_forms(
                study,
                output,
                second_round=second_round,
                as_listed=as_listed,
                ask=ask,
                allow_leaks=allow_leaks,
                **settings,
            )
        )


@app.command()
def collect(
    study: StudyFile,
    returned: Annotated[
        list[Path], typer.Argument(metavar="FOLDER...", help="The returned forms, or their folder.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="NEW.xlsx", help="By default, STUDY-collected.xlsx."
        ),
    ] = None,
    set_pairs: SetOption = None,
    map_pairs: MapOption = None,
) -> None:
    """Put the entries of returned forms into a new copy of the study."""
    from sejxl.workflow.collect import collect_forms

    if study.is_dir() and not returned[-1].is_dir():
        study, returned = returned[-1], [study, *returned[:-1]]
    settings = parse_settings(set_pairs, map_pairs)
    with report_study_errors(study):
        report_result(collect_forms(study, returned, output, **settings))


@app.command()
def feedback(
    study: StudyFile,
    output: OutputDirectory = Path("feedback"),
    set_pairs: SetOption = None,
    map_pairs: MapOption = None,
) -> None:
    """Make private feedback for each participant."""
    from sejxl.workflow.feedback import make_feedback

    settings = parse_settings(set_pairs, map_pairs)
    with report_study_errors(study):
        report_result(make_feedback(study, output, **settings))


@app.command()
def anonymise(
    study: StudyFile,
    output: OutputFile,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="By default, OUT.private-key.csv.")
    ] = None,
    proposals: Annotated[
        bool, typer.Option("--proposals", help="Give proposals codes too.")
    ] = False,
    keep_titles: Annotated[
        bool, typer.Option("--keep-titles", help="Keep proposals' titles, which may name people.")
    ] = False,
    set_pairs: SetOption = None,
    map_pairs: MapOption = None,
) -> None:
    """Make a copy to publish, with random codes for the experts or reviewers, and a key."""
    from sejxl.workflow.anonymise import anonymise as anonymise_study

    _check_output_name(output)
    if key and key.suffix.lower() != ".csv":
        raise typer.BadParameter("the key's name must end in .csv.", param_hint="--key")
    settings = parse_settings(set_pairs, map_pairs)
    with report_study_errors(study):
        report_result(
            anonymise_study(
                study, output, key=key, proposals=proposals, keep_titles=keep_titles, **settings
            )
        )


app.command("anonymize", hidden=True)(anonymise)


@app.command()
def convert(
    study: Annotated[Path, typer.Argument(metavar="IN", help="A study in any format.")],
    output: OutputFile,
    anduryl: Annotated[
        bool, typer.Option("--anduryl", help="Write CSV as the two files that Anduryl imports.")
    ] = False,
    set_pairs: SetOption = None,
    map_pairs: MapOption = None,
) -> None:
    """Convert between workbook, CSV, EXCALIBUR (.dtt and .rls) and Anduryl (.json or CSV)."""
    from sejxl.workflow.convert import convert as convert_study

    _check_output_name(output, program := "anduryl" if anduryl else "")
    settings = parse_settings(set_pairs, map_pairs)
    with report_study_errors(study):
        report_result(convert_study(study, output, program=program, **settings))


def _check_output_name(output: Path, program: str = "") -> None:
    from sejxl.workflow.saving import select_format

    with translate_usage_errors("OUT"):
        select_format(output, program)
