"""The report model, which the workbook and Word writers both render."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal

import pandas as pd
from numpy.typing import ArrayLike

from sejxl.core.errors import Problem

Colour = Literal["main", "accent", "second", "muted"]


@dataclass(frozen=True)
class Series:
    """Values to draw. NaN leaves a gap, and `low` and `high` give each point a vertical interval.

    `x` is needed where the chart has no categories, and `bars` need categories.
    """

    name: str
    y: ArrayLike
    x: ArrayLike | None = None
    style: Literal["points", "line", "dashes", "marked line", "bars"] = "points"
    colour: Colour = "main"
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    labels: Sequence[str] = ()  # written beside the points


@dataclass(frozen=True)
class Chart:
    """A chart over named categories or, without them, over a numeric x axis."""

    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    categories: Sequence[str] | None = None
    log_x: bool = False
    log_y: bool = False
    x_range: tuple[float | None, float | None] = (None, None)
    y_range: tuple[float | None, float | None] = (None, None)
    # The axis of values (y with categories, else x) does not extend beyond these.
    bounds: tuple[float, float] = (-inf, inf)


@dataclass(frozen=True)
class NetworkDiagram:
    """A directed acyclic graph. An arc is (parent, child, value from -1 to 1, or NaN)."""

    title: str
    nodes: Sequence[str]
    arcs: Sequence[tuple[str, str, float]]


@dataclass(frozen=True)
class ColumnStyle:
    """How readers see a column; its name and values in cells and JSON do not change.

    `number_format` is an Excel format ("0", "0.00", "#,##0", "0%"), or "shared" for the one that
    suits the largest value; by default each value has about four significant digits. `labels`
    replaces text values, and `colours` tints a row by its original value in this column.
    """

    heading: str = ""
    number_format: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[str, Colour] = field(default_factory=dict)
    has_total: bool = False


@dataclass(frozen=True)
class Section:
    """One sheet of a workbook, and one subsection of a Word report: a table, charts, or both.

    `key` names the table in JSON, `title` names the sheet (31 characters, and not the name of an
    input table), and `meaning` says in a sentence or two how to read it.
    """

    key: str
    title: str
    meaning: str
    table: pd.DataFrame | None = None
    charts: Sequence[Chart] = ()
    heat_map: bool = False  # colours the numbers from -1 to 1
    ids_from: int | None = None  # from this column index on, the headers are the user's ids
    captions: Mapping[str, Sequence[object]] = field(default_factory=dict)  # columns not in JSON
    styles: Mapping[str, ColumnStyle] = field(default_factory=dict)  # by column name
    sheet_columns: Sequence[str] = ()  # which to show, in order; by default all
    word_columns: Sequence[str] = ()  # by default, those of the sheet
    row_formats: Sequence[str] = ()  # by row, for columns without a `number_format`
    group_by: str = ""  # a column: totals by its values, and one Word table for each
    restatements: Sequence[str] = ()  # findings that only repeat the table, so Word omits them
    has_panels: bool = False  # the charts are alike, and share figures in Word
    diagrams: Sequence[NetworkDiagram] = ()  # in Word only
    part: Literal["answer", "evidence", "appendix", "workbook"] = "evidence"  # of a Word report


@dataclass
class Report:
    """An analysis: findings in plain sentences, sections, and paragraphs on its methods.

    `answers` are those of the findings that open a Word report. `summary` holds the study's cells
    in the summary of a run, by column.
    """

    findings: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    summary: dict[str, str | float | int | None] = field(default_factory=dict)
    answers: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    title: str = ""  # these two head a Word report
    introduction: str = ""
    data_tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # by key, in JSON only

    def extend(self, other: "Report") -> None:
        self.findings += other.findings
        self.methods += other.methods
        self.sections += other.sections
        self.problems += [problem for problem in other.problems if problem not in self.problems]
        self.summary |= other.summary
        self.answers += other.answers
        self.data_tables |= other.data_tables
        self.references = sorted({*self.references, *other.references})

    def with_styles(self, styles: Mapping[str, ColumnStyle]) -> "Report":
        """Return a copy with `styles` as the defaults of every section's columns."""
        sections = [replace(x, styles={**styles, **x.styles}) for x in self.sections]
        return replace(self, sections=sections)
