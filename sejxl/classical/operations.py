"""An elicitation's part in the shared workflow."""

from dataclasses import replace

from sejxl.classical.formats.export import EXPORT_FORMATS
from sejxl.classical.forms.collector import AnswerCollector
from sejxl.classical.forms.feedback import build_feedback
from sejxl.classical.forms.issuing import build_forms
from sejxl.classical.tables.export import export_tables, get_levels, list_value_columns
from sejxl.classical.template.builder import PROTOCOLS, fill_template
from sejxl.io.cells import to_text
from sejxl.io.grid import is_blank
from sejxl.output.template import InputSheet, Template
from sejxl.study.export import Row, StudyExport, TableData, list_distinct_ids
from sejxl.study.operations import Anonymisation, FormOperations, Operations, Tables

_INLINE_ITEM_COLUMNS = ("realisation", "scale", "type", "question", "unit")


def _fit_template(export: StudyExport) -> Template:
    columns, levels, items = list_value_columns(export), get_levels(export), export.tables["Items"]
    template = fill_template(levels or (0.1, 0.5, 0.9), items.rows)
    if len(levels) == len(columns):
        return template
    *rosters, answers = template.inputs
    answers = InputSheet(answers.table, answers.columns[:2])
    for candidate in (build_template(False) for build_template in PROTOCOLS.values()):
        if [column.name for column in candidate.inputs[-1].columns[2:]] == columns:
            answers = candidate.inputs[-1]
            template = template if items.has_values("realisation") else candidate
    return replace(template, inputs=[*rosters, answers])


def _list_answered_rows(answers: TableData) -> list[Row]:
    end = len(answers.canonical_columns)
    return [row for row in answers.rows if not all(map(is_blank, row[2:end]))]


def _merge_csv_tables(tables: Tables) -> Tables:
    """Omit Experts and Items where Answers can hold everything that they do."""
    if "Answers" not in tables:
        return tables
    tables, answers = dict(tables), tables["Answers"]
    answered_rows = _list_answered_rows(answers)

    def is_redundant(name: str, index: int, movable: tuple[str, ...]) -> bool:
        table = tables[name]
        used = {column for column in table.header[1:] if table.has_values(column)}
        ids = list_distinct_ids(row[index] for row in answered_rows)
        return ids == table.get_column(table.header[0]) and used <= {*movable} - {*answers.header}

    if is_redundant("Experts", 0, ()):
        del tables["Experts"]
    if is_redundant("Items", 1, _INLINE_ITEM_COLUMNS):
        items = tables.pop("Items")
        columns = [name for name in _INLINE_ITEM_COLUMNS if items.has_values(name)]
        records = {to_text(x["item"]).casefold(): x for x in items.to_records()}
        rows = [
            [*row, *map(records.get(to_text(row[1]).casefold(), {}).get, columns)]
            for row in answers.rows
        ]
        tables["Answers"] = TableData([*answers.header, *columns], rows)
    return tables


def _sort_tables(tables: Tables) -> None:
    items = tables["Items"].get_column("item")
    item_indices = {to_text(item).casefold(): index for index, item in enumerate(items)}
    tables["Answers"].rows = sorted(
        _list_answered_rows(tables["Answers"]),
        key=lambda row: (to_text(row[0]), item_indices[to_text(row[1]).casefold()]),
    )
    tables["Experts"].rows.sort(key=lambda row: to_text(row[0]))


OPERATIONS = Operations(
    export_tables=export_tables,
    is_planned=lambda study: "Items" in study.tables,
    # Every format can hold equal quantiles; their meaning is settled when they are analysed.
    lenient_settings={"ties": "spread"},
    fit_template=_fit_template,
    protocols=PROTOCOLS,
    merge_csv_tables=_merge_csv_tables,
    export_formats=EXPORT_FORMATS,
    plan_anonymisation=lambda study, export, options: Anonymisation(
        person_columns=("expert",),
        coded_columns=("group",),
        rosters=("Experts",),
        cleared_columns=("name",),
        keyword_columns=("scale", "type", "include"),
        prose_columns=("question", "unit", "background"),
        sort_tables=_sort_tables,
    ),
    forms=FormOperations(
        role="expert",
        roster="Experts",
        build_forms=build_forms,
        create_collector=AnswerCollector,
        options=("second_round", "as_listed", "ask", "allow_leaks"),
    ),
    build_feedback=build_feedback,
    feedback_advice="They show the realisations, so send them only after the last round.",
)
