"""The declaration of a study kind: everything that the shared code knows about a domain."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from sejxl.core.errors import Problem
from sejxl.output.report import Report
from sejxl.output.template import Template
from sejxl.study.declaration import CellFunction
from sejxl.study.model import Reader, Study
from sejxl.study.operations import Operations
from sejxl.tables.layout import TableSpec as TableSpec


@dataclass(frozen=True)
class FileFormat:
    """Another program's format. `find_main_file` maps a companion file to the one to read."""

    suffixes: tuple[str, ...]
    read: Callable[[Path, str], Study]
    find_main_file: Callable[[Path], Path] = lambda path: path
    # Whether a directory is one study in this format; `read` is then given the directory.
    is_study_directory: Callable[[Path], bool] = lambda path: False


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyKind:
    name: str
    title: str  # heading in the manual
    description: str  # with its article: "a review"
    tables: tuple[TableSpec, ...]
    options_type: type
    functions: tuple[CellFunction, ...]
    read: Reader[object]
    build_report: Callable[[Study], Report]
    build_template: Callable[[bool], Template]  # with the invented example, or empty
    # Plausibility checks of valid tables; cell functions do not spend time on them.
    collect_warnings: Callable[[Study], Iterable[Problem]] = lambda study: ()
    # What a valid study holds, for the read summary: "7 experts, 12 seeds, 5 targets".
    describe_contents: Callable[[Study], str] = lambda study: "the tables"
    # A copy of `read`'s result, with each person's id passed through the function, in order.
    rename_people: Callable[[Any, Callable[[str], str]], Any] = lambda value, get_code: value
    # An unused sheet with such a word in its name, which lists an id in use, is an error.
    exclusion_words: tuple[str, ...] = ("exclude", "excluded", "exclusions", "withdrawn", "removed")
    file_formats: tuple[FileFormat, ...] = ()
    # Tables with rows that cannot change a result, which a formula may therefore omit.
    list_inert_tables: Callable[[Study], Collection[str]] = lambda study: ()
    # The analysis over a batch, from a row of `Report.summary` per study.
    summarise_studies: Callable[[pd.DataFrame], Report] = lambda summaries: Report()
    operations: Operations = field(default_factory=Operations)
