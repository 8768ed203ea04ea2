"""What the commands on one study share: loading and exporting it, and their result."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path

from sejxl.core.errors import FileError, Problems
from sejxl.core.formatting import format_list
from sejxl.study.export import StudyExport
from sejxl.study.kind import StudyKind
from sejxl.study.loading import read_studies
from sejxl.study.model import Study
from sejxl.study.read_log import get_portable_mapping
from sejxl.study.registry import detect_kinds, get_kinds, get_main_table_names
from sejxl.study.sheet_roles import OWN_SHEET_RULE
from sejxl.tables.context import LogEntry

PathInput = str | os.PathLike[str]
Paths = PathInput | Iterable[PathInput]


@dataclass
class CommandResult:
    """The outcome of a command that writes files.

    Attributes
    ----------
    files : list of Path
        The files that were written.
    problems : list of Problem
        Warnings, and errors that affected only part of the work.
    message : str
        A sentence on what was written.
    """

    files: list[Path] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    message: str = ""


def list_paths(paths: Paths) -> list[Path]:
    return [Path(x) for x in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def load_study(path: Path, settings: Mapping[str, object]) -> Study:
    studies = read_studies(path, settings=settings)
    if len(studies) > 1:
        raise FileError(
            f"the file holds several studies ({format_list(study.name for study in studies)}). "
            "sejxl convert writes each to its own file."
        )
    return studies[0]


def list_kinds(study: Study) -> list[StudyKind]:
    """Like `detect_kinds`, but also for a study whose forms have not been collected yet."""
    if any(name in study.tables for name in get_main_table_names()):
        return detect_kinds(study)
    return [x for x in get_kinds() if x.operations.is_planned(study)] or detect_kinds(study)


def list_setting_names(study: Study) -> list[str]:
    options_types = (kind.options_type for kind in list_kinds(study))
    return list(dict.fromkeys(x.name for each in options_types for x in fields(each)))


def export_study(study: Study) -> StudyExport:
    # Exported numbers are parsed, so the source's decimal mark no longer applies.
    settings = {name: x for name, x in study.changed_settings.items() if name != "decimal"}
    export = StudyExport(settings, mapping=get_portable_mapping(study))
    for kind in list_kinds(study):
        kind.operations.export_tables(study, export)
    log = list(study.source_log)
    for name, grids in study.tables.items():
        if name in export.tables and (table := study.get_table(name, Problems())) is not None:
            carried = {f"column {header}" for header in export.tables[name].extra_columns}
            log += [entry for entry in table.context.log if entry.subject not in carried]
        elif name != "Settings":
            log += [LogEntry(x.name, f"sheet {x.name}", False, "") for x in grids if x.rows[1:]]
    if omitted := [
        x.subject if x.subject == f"sheet {x.source}" else f"{x.subject} of {x.source}"
        for x in dict.fromkeys(log)
        if not x.is_used and x.rule != OWN_SHEET_RULE
    ]:
        export.notes.add_warning(
            "", f"these are not input, and are left out: {format_list(omitted, 20)}."
        )
    return export


def find_export_errors(study: Study) -> Problems:
    problems = dict.fromkeys(
        problem
        for kind in list_kinds(study)
        for lenient_study in [study.with_settings(**kind.operations.lenient_settings)]
        for problem in lenient_study.collect_problems(kind.read)
    )
    return Problems(problem for problem in problems if problem.level == "error")
