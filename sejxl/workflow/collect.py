"""Merge returned forms into a new copy of their study."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from sejxl.core.errors import Problem, Problems, SejError, merge_repeats
from sejxl.core.formatting import format_count, format_list
from sejxl.study.check import find_problems
from sejxl.study.csv_family import reject_existing
from sejxl.study.export import StudyExport
from sejxl.study.forms import Collector, NotAFormError, Reply, ReturnedForm, read_form
from sejxl.study.operations import FormOperations
from sejxl.study.registry import create_study, get_kinds
from sejxl.workflow.command import (
    CommandResult,
    PathInput,
    Paths,
    export_study,
    list_kinds,
    list_paths,
    load_study,
)
from sejxl.workflow.forms import list_form_kinds
from sejxl.workflow.saving import build_study_workbook, write_new_files

_SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".xlsb", ".numbers")


def collect_forms(
    study: PathInput,
    forms: Paths,
    output: PathInput | None = None,
    **settings: object,
) -> CommandResult:
    """Write a new study workbook with the entries of returned forms.

    Parameters
    ----------
    study : path
        The study from which the forms were made. It is not changed.
    forms : path or iterable of paths
        Returned forms, or directories that hold them.
    output : path, optional
        The new workbook; by default STUDY-collected.xlsx.
    **settings
        Settings to change, and `mapping`.

    Returns
    -------
    CommandResult
        Its problems name who has not replied, and the form and cell of each invalid entry.
    """
    study_path, result = Path(study), CommandResult()
    reject_existing(output := _choose_output_path(study_path, output))
    source, problems = load_study(study_path, settings), result.problems
    form_kinds, export = list_form_kinds(source), export_study(source)
    collectors = [x.create_collector(source, export) for _, x in form_kinds]
    forms_by_kind = _read_forms(_find_files(list_paths(forms), study_path, problems), problems)
    counts = []
    for (kind, operations), collector in zip(form_kinds, collectors, strict=True):
        returned = forms_by_kind.pop(kind.name, [])
        groups = _read_replies(returned, collector, operations, export, problems)
        replies = [
            x for key, group in groups.items() if (x := _select_reply(key[0], group, problems))
        ]
        if replies:
            _report_other_studies(replies, source.name, problems)
            problems += [problem for reply in replies for problem in reply.problems]
            _report_missing(collector, {recipient for recipient, _ in groups}, problems)
            expected = {x.casefold() for x in collector.list_recipients()}
            reply_count = len(expected & {x.form.recipient.casefold() for x in replies})
            counts.append(f"{reply_count:,} of {format_count(len(expected), operations.role)}")
            collector.merge_replies(replies, problems)
    for form in (form for others in forms_by_kind.values() for form in others):
        problems.add_error(
            str(form.path), f"this form is from another kind of study ({form.study_name})."
        )
    if not counts:
        problems.add_error("", "there is no form with answers to collect, so nothing is written.")
        return result
    problems[:] = merge_repeats(
        [*problems, *_check_export(export, output, problems), *export.notes]
    )
    write_new_files({output: build_study_workbook(export, list_kinds(source))})
    return CommandResult(
        [output], problems, f"Wrote {output}, with the forms of {format_list(counts)}."
    )


def _choose_output_path(study: Path, output: PathInput | None) -> Path:
    if output is not None:
        return Path(output if Path(output).suffix.lower() == ".xlsx" else f"{output}.xlsx")
    suffixes = (f"-{number}" * (number > 1) for number in count(1))
    paths = (study.with_name(f"{study.stem}-collected{suffix}.xlsx") for suffix in suffixes)
    return next(path for path in paths if not path.exists())


def _find_files(paths: Iterable[Path], study: Path, problems: Problems) -> list[Path]:
    files: dict[Path, Path] = {}
    for root in paths:
        if not root.is_dir():
            files.setdefault(root.resolve(), root)
            continue
        for path in sorted(root.rglob("*")):
            if any(part.startswith((".", "~$")) for part in path.relative_to(root).parts):
                continue
            if path.suffix.lower() in _SPREADSHEET_SUFFIXES:
                files.setdefault(path.resolve(), path)
            elif path.is_file() and path.resolve() != study.resolve():
                problems.add_warning(str(path), "this is not a workbook, and is skipped.")
    files.pop(study.resolve(), None)
    return list(files.values())


def _read_forms(paths: Sequence[Path], problems: Problems) -> dict[str, list[ReturnedForm]]:
    forms: dict[str, list[ReturnedForm]] = {}
    for path in paths:
        try:
            form = read_form(path)
            forms.setdefault(form.kind_name or get_kinds()[0].name, []).append(form)
        except NotAFormError as error:
            problems.add_warning(str(path), str(error))
        except SejError as error:
            problems.add_error(str(path), str(error))
    return forms


def _read_replies(
    forms: Sequence[ReturnedForm],
    collector: Collector[Any],
    operations: FormOperations,
    export: StudyExport,
    problems: Problems,
) -> dict[tuple[str, str], list[Reply[Any]]]:
    """Group the replies by recipient and part."""
    ids = {
        x.casefold(): x for x in (*collector.list_recipients(), *export.list_ids(operations.role))
    }
    groups: dict[tuple[str, str], list[Reply[Any]]] = {}
    for form in forms:
        try:
            reply = collector.read_reply(form)
        except SejError as error:
            problems.add_error(str(form.path), str(error))
            continue
        if recipient := ids.get(form.recipient.casefold()):
            groups.setdefault((recipient, reply.part), []).append(reply)
        else:
            problems.add_error(
                str(form.path),
                f"this form was made for {form.recipient} in the study {form.study_name}, and this "
                f"study has no such {operations.role}. To collect it, add them to "
                f"{operations.roster}.",
            )
    return groups


def _select_reply(
    recipient: str, replies: Sequence[Reply[Any]], problems: Problems
) -> Reply[Any] | None:
    filled = [reply for reply in replies if reply.entries or reply.problems]
    if not filled:
        if valid := [reply for reply in replies if reply.is_blank_valid]:
            return valid[0]
        problems.add_warning(str(replies[0].form.path), f"the form of {recipient} has no answers.")
        return None
    repeated = f"the form of {recipient} came back more than once"
    paths = format_list(reply.form.path for reply in filled)
    if any(reply.entries != filled[0].entries for reply in filled):
        problems.add_error(
            "",
            f"{repeated}, with different answers: {paths}. None is used; remove all but the "
            "correct one.",
        )
        return None
    if len(filled) > 1:
        problems.add_warning("", f"{repeated}, unchanged: {paths}.")
    return filled[0]


def _report_other_studies(replies: Sequence[Reply[Any]], name: str, problems: Problems) -> None:
    if others := sorted({reply.form.study_name for reply in replies} - {name}):
        problems.add_warning(
            "", f"forms made from {format_list(others)} are collected: they match this study."
        )


def _report_missing(collector: Collector[Any], replied: set[str], problems: Problems) -> None:
    recipients: Mapping[str, str] = collector.list_recipients()
    for has_entries, remark in ((False, ""), (True, " Their earlier answers are kept.")):
        missing = [
            f"{recipient} ({name})" if name not in ("", recipient) else recipient
            for recipient, name in recipients.items()
            if recipient not in replied and collector.has_entries(recipient) == has_entries
        ]
        if missing:
            problems.add_warning("", f"no form from {format_list(missing, len(missing))}.{remark}")


def _check_export(export: StudyExport, output: Path, reported: Problems) -> list[Problem]:
    """Find the new study's problems that are not reported yet, located in the forms' cells."""
    study = create_study(export.to_grids(f"{output}: ")).with_settings(
        **export.settings, mapping=export.mapping
    )
    locations = {problem.where for problem in reported} - {""}
    return [
        problem
        for problem in find_problems(study)
        if not any(problem.where.startswith(f"{location} (") for location in locations)
        and not problem.text.endswith("has no answers.")
    ]
