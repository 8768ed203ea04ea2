"""Export a review's canonical tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sejxl.core.errors import Problems
from sejxl.io.grid import is_blank
from sejxl.ranking.tables.call import collect_conflicts, select_pairs
from sejxl.ranking.tables.grids import is_grid
from sejxl.ranking.tables.headers import PROPOSAL_ATTRIBUTES
from sejxl.ranking.tables.marks import MarkRows
from sejxl.ranking.tables.proposals import Source, read_availability, read_inclusion, read_proposals
from sejxl.ranking.tables.reader import get_roster, index_roster, read_marks
from sejxl.study.export import StudyExport, TableData, list_distinct_ids, list_extras
from sejxl.study.model import Study
from sejxl.tables.ids import Ids
from sejxl.tables.model import Table

COMMENT_COLUMNS = ("comments_for_applicant", "comments_for_panel")
EXPORT_COLUMNS = {
    "Marks": ("proposal", "reviewer", "mark", "criterion", "stage", *COMMENT_COLUMNS),
    "Criteria": ("criterion", "weight", "threshold", "description"),
    "Proposals": (
        "proposal",
        "title",
        "cost",
        "panel",
        "eligible",
        "withdrawn",
        "topics",
        "applicant",
    ),
    "Panels": ("panel", "budget"),
    "Reviewers": (
        "reviewer",
        "name",
        "topics",
        "panel",
        "min_reviews",
        "max_reviews",
        "include",
        "available",
    ),
    "Conflicts": ("proposal", "reviewer"),
    "Assignments": ("proposal", "reviewer"),
    "Affinities": ("proposal", "reviewer", "affinity"),
    "Decisions": ("proposal", "decision", "reason", "amount"),
}
_NUMBER_COLUMNS = ("weight", "threshold", "min_reviews", "max_reviews", "affinity")
_MONEY_COLUMNS = ("budget", "amount")


def export_tables(study: Study, export: StudyExport) -> None:
    """Invalid marks are kept as typed, so that forms can still be collected into the study."""
    problems = Problems()
    tables = {name: study.get_table(name, problems) for name in EXPORT_COLUMNS}
    problems.raise_errors()
    rows = read_marks(study, Problems()) if "Marks" in study.tables else None
    tables["Marks"] = _convert_marks(rows, problems) if rows else None
    tables["Proposals"] = _convert_proposals(study, rows, problems)
    known = {
        axis: list_distinct_ids(x for table in tables.values() if table for x in table[axis])
        for axis in ("proposal", "reviewer")
    }
    tables["Conflicts"] = collect_conflicts(study, known, problems)
    if table := tables["Assignments"]:
        tables["Assignments"] = select_pairs(table, "assigned", problems)
    if table := tables["Criteria"]:
        tables["Criteria"] = table.select_rows(
            np.flatnonzero(read_inclusion(table, problems)).tolist()
        )
    if table := tables["Reviewers"]:
        masks = zip(("include", "available"), read_availability(table, problems), strict=True)
        tables["Reviewers"] = table.with_columns(
            {x: [None if y else "no" for y in mask] for x, mask in masks}
        )
    problems.raise_errors()
    for name, table in tables.items():
        columns = [
            *EXPORT_COLUMNS[name],
            *["exclude"] * (name == "Marks" and "exclude" in (table or ())),
        ]
        cells = {x: _export_column(table, x, name) if table else () for x in columns}
        export.tables[name] = TableData.from_columns(
            cells, list_extras(table, columns) if table else None
        )
    if rows and is_grid(rows.table):
        message = "only the ids and the numbers are carried over from this layout."
        export.notes.add_warning(rows.table.source, message)


def _export_column(table: Table, column: str, table_name: str) -> Sequence[object]:
    if column in ("proposal", "reviewer") and table_name != "Marks":
        return _list_ids(
            table.read_ids(
                column,
                Problems(),
                forward_fill=table_name in ("Conflicts", "Assignments", "Affinities"),
            ),
            table[column],
        )
    if column not in (*_NUMBER_COLUMNS, *_MONEY_COLUMNS):
        return table[column]
    values = table.parse_numbers([column], is_money=column in _MONEY_COLUMNS).values[:, 0]
    return [x if x == x else cell for x, cell in zip(values.tolist(), table[column], strict=True)]


def _list_ids(ids: Ids, cells: Sequence[object]) -> list[object]:
    names = np.array([*ids.names, None], object)[ids.codes]
    names[ids.errors] = [cells[row] for row in ids.errors]
    return list(names)


def _convert_marks(rows: MarkRows, problems: Problems) -> Table:
    table = rows.table
    marks = np.array(table["mark"], object)
    is_number = ~np.isnan(rows.values)
    marks[is_number] = rows.values[is_number].tolist()
    marks[rows.is_conflict] = "COI"
    columns = {axis: _list_ids(ids, table[axis]) for axis, ids in rows.ids.items()}
    if table.cells.keys() & {"include", "exclude", "status"}:
        columns["exclude"] = [None if x else "yes" for x in read_inclusion(table, problems)]
    is_named = (rows.get_codes("proposal") >= 0) & (rows.get_codes("reviewer") >= 0)
    table = table.with_columns({**columns, "mark": marks.tolist()})
    kept = np.flatnonzero(is_named | is_number).tolist()
    return table if len(kept) == len(table) else table.select_rows(kept)


def _convert_proposals(study: Study, rows: MarkRows | None, problems: Problems) -> Table | None:
    """Move the titles, costs, panels and statuses that stood beside the marks to Proposals."""
    roster = get_roster(study, "Proposals", "proposal", problems)
    listed = [roster.ids.get_name(row) for row in range(len(roster.table))] if roster else []
    source, names = None, list_distinct_ids(listed)
    if rows and rows.table.cells.keys() & PROPOSAL_ATTRIBUTES.keys():
        marked = rows.ids["proposal"].select_rows(rows.get_codes("reviewer") >= 0)
        names = list_distinct_ids([*listed, *marked.names])
        source = Source(rows.table, np.append(marked.find_indices(names), -1)[marked.codes])
    problems.raise_errors()
    if not names:
        return None
    details = read_proposals(names, index_roster(roster, names), source, problems)
    columns: dict[str, Sequence[object]] = {
        "proposal": names,
        "eligible": [
            "no" if x else "yes" if roster and "eligible" in roster.table else None
            for x in details.is_ineligible
        ],
        "withdrawn": ["yes" if x else None for x in details.is_withdrawn],
    }
    for name, values in ("title", details.title), ("cost", details.cost), ("panel", details.panel):
        columns[name] = [
            None if is_blank(x) else x
            for x in ([None] * len(names) if values is None else values.tolist())
        ]
    padding = [None] * (len(names) - len(listed))
    table = (
        roster.table
        if roster
        else Table("Proposals", columns, lambda *_: "", study.create_context())
    )
    own = {x: [*table[x], *padding] for x in ("topics", "applicant") if x in table}
    extras = {name: [*cells, *padding] for name, cells in table.extras.items()}
    return replace(table, cells=columns | own, extras=extras)
