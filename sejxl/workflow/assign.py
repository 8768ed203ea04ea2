"""Write a study again, with the assignment of who judges what."""

from pathlib import Path

from sejxl.core.errors import FileError, Problems
from sejxl.study.csv_family import reject_existing
from sejxl.workflow.command import CommandResult, PathInput, export_study, list_kinds, load_study
from sejxl.workflow.saving import encode_study, write_new_files


def write_assignment(
    study: PathInput, output: PathInput | None = None, **settings: object
) -> CommandResult:
    """Write a copy of a study with its Assignments table completed, without replacing any file.

    Parameters
    ----------
    study : path
        The study. It is not changed.
    output : path, optional
        The copy, as .xlsx or .csv; by default STUDY-assigned.xlsx.
    **settings
        Settings to change, and `mapping`.

    Returns
    -------
    CommandResult
    """
    path, problems = Path(study), Problems()
    reject_existing(output := Path(output or path.with_name(f"{path.stem}-assigned.xlsx")))
    kinds = list_kinds(source := load_study(path, settings))
    assign = next(filter(None, (kind.operations.assign for kind in kinds)), None)
    if assign is None:
        raise FileError(f"there is nothing to assign in {kinds[0].description}.")
    summary = assign(source, export := export_study(source), problems)
    write_new_files(files := encode_study(export, kinds, output))
    problems += export.notes
    return CommandResult(list(files), problems, f"{summary} Wrote {output}.")
