"""The ribbon's commands. They never access Excel: VBA shows the dialogs and acts on each reply.

A button's tag is the name of its command, followed by the command's options.
"""

from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Literal, NamedTuple

from sejxl.core.errors import FileError, SejError
from sejxl.core.formatting import format_count, format_list
from sejxl.core.version import VERSION
from sejxl.hosts import excel
from sejxl.hosts.doctor import diagnose_excel
from sejxl.hosts.replies import (
    Action,
    Reply,
    delete_temporary_files,
    get_temporary_path,
    open_page,
    report_problems,
    write_temporary_file,
)
from sejxl.hosts.selftest import build_selftest_workbook
from sejxl.study.dispatch import get_functions
from sejxl.study.loading import read_studies
from sejxl.workflow.analyse import analyse_study
from sejxl.workflow.anonymise import anonymise
from sejxl.workflow.assign import write_assignment
from sejxl.workflow.collect import collect_forms
from sejxl.workflow.command import CommandResult
from sejxl.workflow.convert import convert
from sejxl.workflow.feedback import make_feedback
from sejxl.workflow.forms import make_forms
from sejxl.workflow.results import build_results_workbook
from sejxl.workflow.run import check_files, run
from sejxl.workflow.templates import create_template
from sejxl.workflow.word_report import write_report

_INTRODUCTION = (
    "Choose New workbook on the SEJ tab, and read its first sheet. Check inputs takes you to the "
    "first problem, and Write results adds a full report to the workbook.",
    "Type a function into one cell and its result spills into the cells around. Pass each table "
    "with its header. In a template the tables can be left out.",
    "Arguments in [brackets] are optional. A result that starts with #SEJ says what to correct.",
)


class Dialog(NamedTuple):
    """A request for a path. `ending` follows the study's name; {0} in it is the first option."""

    kind: Literal["directory", "open", "save"]
    title: str
    ending: str = ""


class Command(NamedTuple):
    """`execute` takes the study's copy if it needs one, a path per dialog, and the options."""

    execute: Callable[..., Reply]
    dialogs: tuple[Dialog, ...] = ()
    needs_workbook: bool = True


def dispatch_command(step: str, tag: str = "", *arguments: str) -> list[str]:
    """Run one step of a button: `prepare`, `execute` or `cleanup`."""
    if step == "cleanup":  # after each command, since Excel terminates this process without notice
        delete_temporary_files()
        return [""]
    name, *options = tag.split()
    if step == "prepare":
        return _prepare_command(_COMMANDS[name], options, *arguments)
    reply = _execute_command(_COMMANDS[name], options, *arguments)
    return [reply.message, *(str(part) for action in reply.actions for part in action)]


def _prepare_command(command: Command, options: list[str], workbook_name: str) -> list[str]:
    """Return the path for the workbook's copy or "", and four texts per dialog."""
    workbook = PureWindowsPath(workbook_name if command.needs_workbook else "study")
    # SaveCopyAs keeps the format, which is .xlsx for a workbook that has not been saved yet.
    copy_name = f"{workbook.stem}{workbook.suffix or '.xlsx'}"
    reply = [str(get_temporary_path(copy_name)) if command.needs_workbook else ""]
    for dialog in command.dialogs:
        file_name = workbook.stem + dialog.ending.format(*options)
        suffix = PureWindowsPath(file_name).suffix
        reply += [dialog.kind, dialog.title, file_name, f"{suffix} file (*{suffix}),*{suffix}"]
    return reply


def _execute_command(command: Command, options: list[str], *paths: str) -> Reply:
    if any("://" in path for path in paths):
        return Reply("That folder is online. Choose its synced copy, or one on this computer.")
    try:
        return command.execute(*map(Path, paths), *options)
    except SejError as error:
        return report_problems(error.problems, Reply(), go_to_cell=command.needs_workbook)


def _report_result(result: CommandResult, *actions: Action) -> Reply:
    reply = Reply(result.message, actions if result.files else ())
    return report_problems(result.problems, reply, go_to_cell=False)


def _choose_subdirectory(directory: Path, name: str) -> Path:
    """Keep files that will be sent out apart from any others."""
    return directory / name if any(directory.iterdir()) else directory


def _create_template(kind: str, variant: str) -> Reply:
    protocol = None if variant in ("empty", "example") else variant
    path = get_temporary_path(f"{kind}.xlsx")
    create_template(kind, path, example=variant == "example", protocol=protocol)
    return Reply(actions=[Action("new", path)])


def _check_workbook(study: Path) -> Reply:
    outcomes = list(check_files(study))
    problems = [problem for outcome in outcomes for problem in outcome.problems]
    summary = outcomes[0].read_summary if len(outcomes) == 1 else ""
    reply = Reply(summary if problems else f"No problems were found. {summary}")
    return report_problems(problems, reply, go_to_cell=True)


def _write_results(path: Path) -> Reply:
    study, *others = read_studies(path)
    if others:
        names = format_list(each.name for each in (study, *others))
        raise FileError(f"This workbook holds several studies ({names}). Use Run a folder.")
    content = build_results_workbook(study, analyse_study(study), inputs=False)
    return Reply(actions=[Action("import", write_temporary_file("sejxl results.xlsx", content))])


def _write_word_report(study: Path, output: Path, labels: str) -> Reply:
    key = output.with_suffix(".private-key.csv") if labels == "codes" else None
    result = write_report(study, output, names=key is None, key=key)
    return _report_result(result, Action("show", output))


def _run_directory(directory: Path) -> Reply:
    result = run(directory, directory / "results", jobs=None)
    message = f"{result.message} The results are in {directory / 'results'}."
    reply = Reply(message, [Action("open", result.main_file or result.files[-1])])
    warnings = [x for x in result.problems if x.level == "warning"]  # the summary has the errors
    return report_problems(warnings, reply, go_to_cell=False)


def _assign_reviewers(study: Path, output: Path) -> Reply:
    return _report_result(write_assignment(study, output), Action("open", output))


def _make_forms(study: Path, directory: Path, round_name: str) -> Reply:
    directory = _choose_subdirectory(directory, f"forms, {round_name} round")
    result = make_forms(study, directory, second_round=round_name == "second")
    return _report_result(result, Action("show", directory))


def _collect_forms(study: Path, directory: Path, output: Path) -> Reply:
    return _report_result(collect_forms(study, directory, output), Action("open", output))


def _make_feedback(study: Path, directory: Path) -> Reply:
    directory = _choose_subdirectory(directory, "feedback")
    return _report_result(make_feedback(study, directory), Action("show", directory))


def _anonymise_study(study: Path, output: Path, scope: str) -> Reply:
    result = anonymise(study, output, proposals=scope == "subjects")
    return _report_result(result, Action("open", output))


def _export_study(study: Path, output: Path, _suffix: str, program: str = "") -> Reply:
    return _report_result(convert(study, output, program=program))


def _import_study(study: Path, output: Path) -> Reply:
    result = convert(study, output)
    return _report_result(result, *(Action("open", path) for path in result.files[:1]))


def _diagnose_addin() -> Reply:
    findings = list(diagnose_excel(excel.get_default_directory()))
    failures = [(finding.text, [finding.remedy]) for finding in findings if finding.remedy]
    passed = ("Passed", [finding.text for finding in findings if not finding.remedy])
    heading = f"{format_count(len(failures), 'problem')} found" if failures else "No problem found"
    return Reply(actions=[open_page("Doctor", heading, [*failures, passed])])


def _create_selftest(*wizard_error: str) -> Reply:
    content = build_selftest_workbook(" ".join(wizard_error))
    return Reply(actions=[Action("new", write_temporary_file("selftest.xlsx", content))])


def _create_help() -> Reply:
    return Reply(actions=[open_page("Help", f"sejxl {VERSION}", _iter_help_sections())])


def _iter_help_sections() -> Iterator[tuple[str, list[str]]]:
    yield "Getting started", list(_INTRODUCTION)
    for function in get_functions().values():
        details = (" ".join(text.split()) for text in function.details.split("\n\n") if text)
        arguments = "\n".join(f"{each.name}: {each.help}" for each in function.arguments)
        texts = (function.help, *details, arguments)
        yield function.signature, [text.replace("`", "") for text in texts]


_COMMANDS = {
    "new": Command(_create_template, needs_workbook=False),
    "check": Command(_check_workbook),
    "results": Command(_write_results),
    "report": Command(_write_word_report, (Dialog("save", "Save the report as", ".docx"),)),
    "run": Command(
        _run_directory, (Dialog("directory", "Choose a folder of studies"),), needs_workbook=False
    ),
    "assign": Command(
        _assign_reviewers,
        (Dialog("save", "Save the study with its assignment as", "-assigned.xlsx"),),
    ),
    "forms": Command(_make_forms, (Dialog("directory", "Choose a folder for the forms"),)),
    "collect": Command(
        _collect_forms,
        (
            Dialog("directory", "Choose the folder of returned forms"),
            Dialog("save", "Save the study with the collected forms as", "-collected.xlsx"),
        ),
    ),
    "feedback": Command(_make_feedback, (Dialog("directory", "Choose a folder for the feedback"),)),
    "anonymise": Command(
        _anonymise_study, (Dialog("save", "Save the anonymous copy as", "-anonymous.xlsx"),)
    ),
    "export": Command(_export_study, (Dialog("save", "Export the study as", "-converted{0}"),)),
    "import": Command(
        _import_study,
        (
            Dialog("open", "Choose a study in any format"),
            Dialog("save", "Save it as a workbook", ".xlsx"),
        ),
        needs_workbook=False,
    ),
    "doctor": Command(_diagnose_addin, needs_workbook=False),
    "selftest": Command(_create_selftest, needs_workbook=False),
    "help": Command(_create_help, needs_workbook=False),
}
