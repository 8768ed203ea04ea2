"""A study's Word report, and its charts as matplotlib figures."""

from pathlib import Path
from typing import TYPE_CHECKING

from sejxl.core.errors import FileError, Problems
from sejxl.io.atomic import write_atomically, write_new_file
from sejxl.io.delimited import encode_csv
from sejxl.output.report import Report
from sejxl.study.check import find_problems
from sejxl.study.loading import StudyInput, resolve_study
from sejxl.study.model import Study
from sejxl.study.provenance import add_checksum, is_unedited
from sejxl.study.registry import detect_kinds
from sejxl.workflow.command import CommandResult, PathInput
from sejxl.workflow.pseudonyms import assign_codes, hide_people, rename_people

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_report(
    study: StudyInput,
    output: PathInput,
    *,
    names: bool = False,
    key: PathInput | None = None,
    **settings: object,
) -> CommandResult:
    """Write a study's results as a Word report, for a client or a committee.

    Parameters
    ----------
    study : Study or path
    output : path
        A .docx file. An existing one is replaced only if it is an unedited report of the study.
    names : bool, default False
        Whether to name experts and reviewers. By default they appear under codes.
    key : path, optional
        A new .csv file for the key to the codes.
    **settings
        Settings to change, and `mapping`.

    Returns
    -------
    CommandResult
        Its problems are the study's warnings, which the report does not show.
    """
    from sejxl.output.word import build_word_document

    output = Path(output)
    if output.suffix.lower() != ".docx":
        raise FileError(f"the report's name must end in .docx, not {output.name}.")
    if key and (names or Path(key).suffix.lower() != ".csv"):
        raise FileError("key must be a .csv file, and cannot be combined with names.")
    source = resolve_study(study, settings)
    if output.exists() and not is_unedited(output, source.name):
        raise FileError(
            f"{output} already exists, and is not an unedited report of this study. Choose "
            "another name, or remove it first."
        )
    report, codes = _build_report(source, names)
    content = add_checksum(build_word_document(report), source.name)
    files, message = [output], f"Wrote {output}."
    if key:
        write_new_file(
            Path(key),
            encode_csv([("code", "id"), *sorted(zip(codes.values(), codes, strict=True))]),
        )
        files.append(Path(key))
        message += f" The key to its codes is in {key}: do not send it with the report."
    elif codes:
        message += " People appear under codes: --key writes the key, and --names names them."
    write_atomically(output, content)
    return CommandResult(files, Problems(report.problems), message)


def draw_figures(
    study: StudyInput, *, names: bool = False, **settings: object
) -> dict[str, "Figure"]:
    """Draw the charts of a study's report as matplotlib figures.

    Parameters
    ----------
    study : Study or path
    names : bool, default False
        Whether to name experts and reviewers. By default they have the Word report's codes.
    **settings
        Settings to change, and `mapping`.

    Returns
    -------
    dict of str to Figure
        By "section: chart title", in the report's order. `savefig` writes a figure to a file.
    """
    from sejxl.output.figures import draw_chart, draw_network

    report, _ = _build_report(resolve_study(study, settings), names)
    figures: dict[str, Figure] = {}
    for section in report.sections:
        figures |= {f"{section.title}: {x.title}": draw_network(x) for x in section.diagrams}
        figures |= {f"{section.title}: {x.title}": draw_chart(x) for x in section.charts}
    return figures


def _build_report(study: Study, has_names: bool) -> tuple[Report, dict[str, str]]:
    """Return the report, and each person's code by id."""
    # The input is checked under the real names, which the analyst needs in the warnings.
    problems = Problems(find_problems(study))
    problems.raise_errors()
    codes = {} if has_names else assign_codes(study)
    settings = study.settings
    report = Report(problems=problems, title=settings.title or study.name)
    report.introduction = getattr(settings, "introduction", None) or ""
    coded_study = rename_people(study, codes) if codes else study
    for kind in detect_kinds(study):
        report.extend(kind.build_report(coded_study))
    return hide_people(report, study, codes) if codes else report, codes
