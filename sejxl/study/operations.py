"""What a study kind contributes to convert, anonymise, forms, collect and feedback."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from sejxl.core.errors import Problems
from sejxl.output.template import Template
from sejxl.study.export import StudyExport, TableData
from sejxl.study.forms import Collector, Form, FormOptions
from sejxl.study.model import Study

Tables = dict[str, TableData]


@dataclass(frozen=True)
class ExportFormat:
    """Another program's format. `encode` returns the files, the main one last."""

    title: str
    suffixes: tuple[str, ...]
    encode: Callable[[StudyExport, Path], dict[Path, bytes]]
    program: str = ""  # selects this format where a suffix has several
    stem_suffix: str = ""  # so does a file name that ends with this


@dataclass(frozen=True, kw_only=True)
class AnonymiseOptions:
    code_subjects: bool = False  # also replace the ids of what was judged
    keep_titles: bool = False


@dataclass(frozen=True, kw_only=True)
class Anonymisation:
    """How to anonymise a kind's tables. Names are redacted from every other column, as ids."""

    person_columns: tuple[str, ...] = ()  # replaced by codes, and redacted from all text
    coded_columns: tuple[str, ...] = ()  # only replaced by codes
    rosters: Collection[str] = ()  # tables in which any text of a row identifies its person
    cleared_columns: Collection[str] = ()
    keyword_columns: Collection[str] = ()  # hold sejxl's own words, and stay unchanged
    prose_columns: Collection[str] = ()  # redacted, and need not stay distinct
    # The original row order would identify people.
    sort_tables: Callable[[Tables], None] = lambda tables: None


@dataclass(frozen=True, kw_only=True)
class FormOperations:
    role: str  # the recipients' id column: "expert"
    roster: str  # the table that lists them
    build_forms: Callable[[Study, StudyExport, FormOptions, Problems], Sequence[Form]]
    create_collector: Callable[[Study, StudyExport], Collector[Any]]
    options: Collection[str] = ()  # the supported fields of FormOptions


@dataclass(frozen=True)
class Document:
    """One recipient's feedback: the file `subdirectory`/`recipient` + `file_suffix`."""

    recipient: str
    build: Callable[[], bytes]
    file_suffix: str = " - feedback.xlsx"
    subdirectory: str = ""


@dataclass(frozen=True, kw_only=True)
class Operations:
    # Adds the kind's tables to the export; invalid cells are either kept or raise InputError.
    export_tables: Callable[[Study, StudyExport], None] = lambda study, export: None
    # Whether a study without any main table is one of this kind that awaits its forms.
    is_planned: Callable[[Study], bool] = lambda study: False
    # Settings under which a study is validated before it is written to another format.
    lenient_settings: Mapping[str, object] = field(default_factory=dict)
    # Canonical columns that the analysis does not use, and that results therefore omit.
    private_columns: Collection[str] = ("name",)
    # A template whose columns and live ranges fit the export; by default the empty template.
    fit_template: Callable[[StudyExport], Template] | None = None
    # `build_template` for particular protocols, by name.
    protocols: Mapping[str, Callable[[bool], Template]] = field(default_factory=dict)
    merge_csv_tables: Callable[[Tables], Tables] = lambda tables: tables
    export_formats: tuple[ExportFormat, ...] = ()
    # May remove settings from the export and add notes to it.
    plan_anonymisation: Callable[[Study, StudyExport, AnonymiseOptions], Anonymisation] | None = (
        None
    )
    # Replaces the export's table of who judges what, and returns a summary of it.
    assign: Callable[[Study, StudyExport, Problems], str] | None = None
    forms: FormOperations | None = None
    build_feedback: Callable[[Study, StudyExport, Problems], Sequence[Document]] | None = None
    feedback_advice: str = ""  # shown after the files are written

    def to_frames(self, study: Study) -> dict[str, pd.DataFrame]:
        self.export_tables(study, export := StudyExport(study.changed_settings))
        tables = export.tables.items()
        return {name: pd.DataFrame(x.rows, columns=x.header) for name, x in tables if x.rows}
