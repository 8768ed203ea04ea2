"""Write a form for each recipient."""

from dataclasses import asdict
from pathlib import Path
from typing import Literal

from sejxl.core.errors import FileError, InputError, SejError
from sejxl.core.formatting import format_count, format_list
from sejxl.io.atomic import write_new_file
from sejxl.study.forms import (
    Form,
    FormOptions,
    build_form_workbook,
    get_title,
    index_metadata,
    read_form,
)
from sejxl.study.kind import StudyKind
from sejxl.study.model import Study
from sejxl.study.operations import FormOperations
from sejxl.workflow.command import CommandResult, PathInput, export_study, list_kinds, load_study
from sejxl.workflow.file_names import create_stems


def make_forms(
    study: PathInput,
    output_directory: PathInput = "forms",
    *,
    second_round: bool = False,
    as_listed: bool = False,
    ask: Literal["seeds", "targets", "all"] | None = None,
    allow_leaks: bool = False,
    **settings: object,
) -> CommandResult:
    """Write a macro-free form for each expert or reviewer, without replacing any file.

    Parameters
    ----------
    study : path
        The study, in which the questions and their recipients are listed.
    output_directory : path, default "forms"
    second_round : bool, default False
        Whether to show each expert's earlier answers beside the group's.
    as_listed : bool, default False
        Whether to keep the items' order and ids, which may identify the seeds.
    ask : {"seeds", "targets", "all"}, optional
        By default all items, and in a second round the targets.
    allow_leaks : bool, default False
        Whether to write forms although a question contains its realisation.
    **settings
        Settings to change, and `mapping`.

    Returns
    -------
    CommandResult
    """
    options = FormOptions(
        second_round=second_round, as_listed=as_listed, ask=ask, allow_leaks=allow_leaks
    )
    source, result = load_study(Path(study), settings), CommandResult()
    form_kinds, export = list_form_kinds(source), export_study(source)
    requested = {name for name, value in asdict(options).items() if value}
    if unsupported := requested.difference(*(x.options for _, x in form_kinds)):
        flags = format_list(f"--{name.replace('_', '-')}" for name in sorted(unsupported))
        raise FileError(f"{flags} cannot be used for {form_kinds[0][0].description}.")
    forms = [
        (form, kind.name, operations.role)
        for kind, operations in form_kinds
        if requested <= set(operations.options)
        for form in operations.build_forms(source, export, options, result.problems)
    ]
    if not forms:
        operations = form_kinds[0][1]
        raise InputError.from_location(
            operations.roster, f"there is nobody to make a form for. List the {operations.role}s."
        )
    recipients = dict.fromkeys(form.recipient for form, _, _ in forms)
    stems = dict(zip(recipients, create_stems(recipients), strict=True))
    for form, kind_name, role in forms:
        path = Path(output_directory, f"{stems[form.recipient]}{form.file_suffix}.xlsx")
        try:
            if not path.exists():
                content = build_form_workbook(form, get_title(source), source.name, kind_name, role)
                write_new_file(path, content)
                result.files.append(path)
            elif not second_round and _is_issued(form, source.name, path):
                result.problems.add_warning(
                    str(path),
                    "this form already exists, and is kept. To renew it, remove it first.",
                )
            else:
                raise FileError(
                    f"{path} already exists, and may hold answers. Remove it, or choose another "
                    "output directory."
                )
        except FileError as error:
            result.problems += error.problems
    result.message = f"Made {format_count(len(result.files), 'form')} in {output_directory}."
    return result


def list_form_kinds(study: Study) -> list[tuple[StudyKind, FormOperations]]:
    kinds = list_kinds(study)
    if form_kinds := [(kind, kind.operations.forms) for kind in kinds if kind.operations.forms]:
        return form_kinds
    raise FileError(f"there are no forms for {kinds[0].description}.")


def _is_issued(form: Form, study_name: str, path: Path) -> bool:
    try:
        existing = read_form(path)
    except SejError:
        return False
    expected = study_name, form.recipient, index_metadata(form.metadata)
    return (existing.study_name, existing.recipient, existing.metadata) == expected
