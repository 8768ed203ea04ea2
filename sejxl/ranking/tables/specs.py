"""The input tables of a review."""

from functools import partial

from sejxl.io.cells import normalise_word
from sejxl.io.grid import Grid
from sejxl.ranking.tables import headers
from sejxl.ranking.tables.columns import (
    find_id_header,
    has_distinct_ids,
    is_fallback,
    list_numeric_columns,
)
from sejxl.ranking.tables.diagnosis import diagnose_marks
from sejxl.ranking.tables.grids import read_grid
from sejxl.ranking.tables.layouts import MARK_LAYOUTS, is_certainly_marks
from sejxl.tables.context import ReadContext
from sejxl.tables.headers import ColumnSpecs, Header
from sejxl.tables.layout import Layout, TableSpec


def _declare_roster(name: str, columns: ColumnSpecs, *identifying: str) -> TableSpec:
    """Declare a list of ids; an `identifying` column shows it on a sheet of another name."""
    key = next(iter(columns))

    def is_certain(header: Header) -> bool:
        # Lists of experts belong to other kinds of study.
        label = normalise_word(header.labels[header.columns[key][0]])
        is_own = not is_fallback(header, key) and not label.startswith(("expert", "assessor"))
        return is_own and any(x in header for x in identifying) and has_distinct_ids(header, key)

    synonyms = (name.removesuffix("s"),) * name.endswith("s")
    return TableSpec(
        name, synonyms, columns=columns, required=(key,), is_certain=is_certain, depends_on=()
    )


def _declare_pairs(name: str, columns: ColumnSpecs, value_name: str, *synonyms: str) -> TableSpec:
    """Declare a table of pairs of proposal and reviewer: a list, or a grid of `value_name`."""

    def match_header(id_count: int, grid: Grid, context: ReadContext) -> Header | None:
        header = find_id_header(grid, columns, context)
        if not header or len(header.columns.keys() & {"proposal", "reviewer"}) != id_count:
            return None
        is_grid = len(header.free_indices) > 1 and value_name not in header
        return header if id_count == 2 or is_grid else None

    def is_certain(header: Header) -> bool:
        """A bare list of pairs could be Conflicts or Assignments, so it is certain for both."""
        if "proposal" not in header or "reviewer" not in header:
            return False
        if value_name in header:
            return not is_fallback(header, value_name)
        words = set(map(normalise_word, header.labels))
        has_values = list_numeric_columns(header) or words & {"affinity", *headers.CONFLICT_WORDS}
        return value_name != "affinity" and not has_values

    layouts = (
        Layout("a list", partial(match_header, 2)),
        Layout("a grid", partial(match_header, 1), partial(read_grid, value_name=value_name)),
    )
    required = ("proposal", "reviewer")
    return TableSpec(
        name, synonyms, False, columns, required, layouts, is_certain=is_certain, depends_on=()
    )


TABLES = (
    TableSpec(
        "Marks",
        is_main=True,
        columns=headers.MARK_COLUMNS,
        required=("proposal", "reviewer", "mark"),
        layouts=MARK_LAYOUTS,
        is_certain=is_certainly_marks,
        diagnose=diagnose_marks,
        depends_on=("Criteria",),
        person_column="reviewer",
        subject_column="proposal",
    ),
    _declare_roster("Criteria", headers.CRITERIA_COLUMNS, "weight", "threshold"),
    _declare_roster(
        "Proposals",
        headers.PROPOSAL_COLUMNS,
        *headers.PROPOSAL_ATTRIBUTES,
        "include",
        "exclude",
        "topics",
    ),
    _declare_roster("Panels", headers.PANEL_COLUMNS, "budget"),
    _declare_roster(
        "Reviewers",
        headers.REVIEWER_COLUMNS,
        "topics",
        "min_reviews",
        "max_reviews",
        "include",
        "exclude",
    ),
    _declare_pairs(
        "Conflicts",
        headers.CONFLICT_COLUMNS,
        "conflict",
        "Conflict",
        "COI",
        "Conflicts of interest",
    ),
    _declare_pairs("Assignments", headers.PAIR_COLUMNS, "assigned", "Assignment"),
    _declare_pairs("Affinities", headers.AFFINITY_COLUMNS, "affinity", "Affinity", "Bids"),
    TableSpec(
        "Decisions",
        ("Decision",),
        columns=headers.DECISION_COLUMNS,
        required=("proposal", "decision"),
        identifying=("reason",),
        depends_on=(),
    ),
)
