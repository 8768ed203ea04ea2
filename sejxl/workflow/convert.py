"""Convert a study to another format, and report what that format cannot hold."""

from pathlib import Path

from sejxl.core.errors import SejError
from sejxl.core.formatting import format_list
from sejxl.study.csv_family import reject_existing
from sejxl.study.loading import read_studies
from sejxl.study.read_log import summarise_read_log
from sejxl.workflow.command import (
    CommandResult,
    PathInput,
    export_study,
    find_export_errors,
    list_kinds,
)
from sejxl.workflow.file_names import create_stems
from sejxl.workflow.saving import encode_study, select_format, write_new_files


def convert(
    study: PathInput, output: PathInput, *, program: str = "", **settings: object
) -> CommandResult:
    """Write a study in another format, without replacing any file.

    Parameters
    ----------
    study : path
        Any file that `read` accepts. If it holds several studies, each gets its own file.
    output : path
        Its suffix selects the format: .xlsx, .csv, .dtt or .json.
    program : str, optional
        "anduryl" writes .csv as the two files that Anduryl imports.
    **settings
        Settings to change, and `mapping`.

    Returns
    -------
    CommandResult
        Its warnings name everything that the format cannot hold.
    """
    source, output = Path(study), Path(output)
    select_format(output, program)
    reject_existing(output)
    studies, result = read_studies(source, settings=settings), CommandResult()
    stems = create_stems(each.name.removeprefix(f"{source.stem} - ") for each in studies)
    for each, stem in zip(studies, stems, strict=True):
        path = output.with_stem(f"{output.stem} - {stem}") if len(studies) > 1 else output
        try:
            export, errors = export_study(each), find_export_errors(each)
            # Errors are corrected in a workbook, so they do not stop that conversion.
            if output.suffix.lower() != ".xlsx":
                errors.raise_errors()
            write_new_files(files := encode_study(export, list_kinds(each), path, program))
        except SejError as error:
            result.problems += [x for x in error.problems if x.level == "error"]
        else:
            result.files += reversed(files)
            warnings = [x for x in each.source_problems if x.level == "warning"]
            result.problems += [*errors, *warnings, *export.notes]
    if result.files:
        result.message = " ".join(
            [*filter(None, map(summarise_read_log, studies)), f"Wrote {format_list(result.files)}."]
        )
    return result
