"""Write private feedback for each participant."""

from pathlib import Path

from sejxl.core.errors import FileError
from sejxl.core.formatting import format_count
from sejxl.study.provenance import add_checksum, compute_source_key
from sejxl.workflow.command import CommandResult, PathInput, export_study, list_kinds, load_study
from sejxl.workflow.output_directory import OutputDirectory


def make_feedback(
    study: PathInput, output_directory: PathInput = "feedback", **settings: object
) -> CommandResult:
    """Write a private document for each participant, which identifies no other.

    Parameters
    ----------
    study : path
        A complete study.
    output_directory : path, default "feedback"
    **settings
        Settings to change, and `mapping`.

    Returns
    -------
    CommandResult
    """
    source, result = load_study(Path(study), settings), CommandResult()
    kinds, export = list_kinds(source), export_study(source)
    builders = [x.operations.build_feedback for x in kinds if x.operations.build_feedback]
    if not builders:
        raise FileError(f"there is no feedback for {kinds[0].description}.")
    directories: dict[str, OutputDirectory] = {}
    for document in [x for build in builders for x in build(source, export, result.problems)]:
        path = Path(output_directory, document.subdirectory)
        if document.subdirectory not in directories:
            directories[document.subdirectory] = OutputDirectory(path, [Path(study)])
        key = compute_source_key(Path(study), path, document.recipient)
        content = add_checksum(document.build(), key)
        try:
            result.files.append(
                directories[document.subdirectory].write_document(
                    document.recipient, document.file_suffix, content, [key], result.problems
                )
            )
        except FileError as error:
            result.problems += error.problems
    summary = f"Made {format_count(len(result.files), 'file')} in {output_directory}."
    result.message = " ".join(
        filter(None, [summary, *(x.operations.feedback_advice for x in kinds)])
    )
    return result
