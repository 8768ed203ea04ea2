"""A dependence study's part in the shared workflow."""

from sejxl.dependence.forms.collector import ArcCollector
from sejxl.dependence.forms.writer import build_forms
from sejxl.dependence.tables.export import export_tables
from sejxl.io.cells import to_text
from sejxl.study.operations import Anonymisation, FormOperations, Operations, Tables


def _sort_tables(tables: Tables) -> None:
    # The sort is stable: the order of one expert's arcs is part of their meaning.
    for table in (table for table in tables.values() if table.header[0] == "expert"):
        table.rows.sort(key=lambda row: to_text(row[0]))


OPERATIONS = Operations(
    export_tables=export_tables,
    plan_anonymisation=lambda study, export, options: Anonymisation(
        person_columns=("expert",),
        rosters=("Experts",),
        cleared_columns=("name",),
        keyword_columns=("include", "method", "model"),
        sort_tables=_sort_tables,
    ),
    forms=FormOperations(
        role="expert", roster="Experts", build_forms=build_forms, create_collector=ArcCollector
    ),
)
