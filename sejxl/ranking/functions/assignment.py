"""Assigning reviewers to proposals."""

from typing import TYPE_CHECKING, Unpack

import numpy as np
import pandas as pd

from sejxl.core.errors import Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.io.cells import to_text
from sejxl.ranking.numerics.assignment_loads import AssignmentRequest
from sejxl.ranking.options import RankingSettings
from sejxl.ranking.tables.plan import read_request
from sejxl.study.declaration import SETTINGS, Argument, declare_function
from sejxl.study.export import StudyExport, TableData
from sejxl.study.loading import StudyInput, resolve_study
from sejxl.study.model import Study

if TYPE_CHECKING:
    from sejxl.ranking.numerics.assignment import Assignment


def _declare_table(name: str, columns: str, *, required: bool = False) -> Argument:
    return Argument(name.lower(), f"The {name} table with its header: {columns}.", required, name)


@declare_function(
    "SEJ_ASSIGN",
    "review",
    _declare_table("Proposals", "proposal, and optionally topics and panel", required=True),
    _declare_table(
        "Reviewers",
        "reviewer, and optionally topics, panel, min_reviews, max_reviews and available",
        required=True,
    ),
    _declare_table("Conflicts", "proposal and reviewer"),
    _declare_table("Affinities", "proposal, reviewer and affinity"),
    SETTINGS,
    _declare_table("Assignments", "proposal and reviewer, for the pairs that are fixed"),
)
def assign_reviewers(study: StudyInput, **settings: Unpack[RankingSettings]) -> pd.DataFrame:
    """Assigns reviewers to proposals, for the greatest total affinity under loads, panels and
    conflicts.

    Each proposal gets `reviews_per_proposal` reviewers, and loads without a maximum are spread
    evenly. Pairs in Assignments are kept, unless the reviewer has a conflict or is not available.

    Parameters
    ----------
    study : Study, path or mapping of tables
    **settings : RankingSettings

    Returns
    -------
    DataFrame
        `proposal`, `reviewer` and `affinity`, with a row for each pair. In Python,
        `attrs["optimal_affinity"]` is the total before the proposals were connected.

    Notes
    -----
    Affinity is from Affinities (0 for a pair that is not listed), else the number of shared
    topics, else 1. The optimum is exact. At most 1% of it is then given up to connect competing
    proposals through shared reviewers, so that biases can be corrected.
    """
    return _solve_request(resolve_study(study, settings, "Proposals").read_validated(read_request))[
        1
    ]


def _solve_request(request: AssignmentRequest) -> tuple["Assignment", pd.DataFrame]:
    from sejxl.ranking.numerics.assignment import solve_assignment

    assignment = solve_assignment(request)
    rows, columns = np.nonzero(assignment.pairs)
    table = pd.DataFrame(
        {
            "proposal": request.proposals[rows],
            "reviewer": request.reviewers[columns],
            "affinity": request.affinity[rows, columns],
        }
    )
    table.attrs["optimal_affinity"] = assignment.optimal_affinity
    return assignment, table


def export_assignment(study: Study, export: StudyExport, problems: Problems) -> str:
    """Replace the export's Assignments table, and return a summary of the new one."""
    request = study.read_validated(read_request)
    assignment, table = _solve_request(request)
    previous = export.tables["Assignments"]
    extras = {tuple(to_text(x).casefold() for x in row[:2]): row[2:] for row in previous.rows}
    blank = [None] * previous.extra_count
    rows = [
        [*pair, *extras.get(tuple(x.casefold() for x in pair), blank)]
        for pair in zip(table["proposal"], table["reviewer"], strict=True)
    ]
    export.tables["Assignments"] = TableData(previous.header, rows, previous.extra_count)
    problems += study.collect_problems(read_request)
    if assignment.extra_components:
        problems.add_warning(
            "",
            "some proposals that compete for one budget share no chain of reviewers "
            f"({format_count(assignment.extra_components, 'further link')} needed), so biases "
            "cannot "
            "be corrected between them. Linking them would break a panel, conflict, load or fixed "
            "pair, or cost over 1% of the affinity. Fix a linking pair in Assignments to force it.",
        )
    is_new = assignment.pairs & ~request.fixed
    loads = assignment.pairs.sum(axis=0)[request.max_loads > 0]
    load_range = " to ".join(map(str, sorted({loads.min(), loads.max()})))
    sentences = [
        f"Assigned {format_count(len(table), 'review')} of "
        f"{format_count(len(request.proposals), 'proposal')}, "
        f"{load_range} for each reviewer; the total affinity is "
        f"{assignment.total_affinity:,.6g}."
    ]
    if link_count := assignment.initial_extra_components - assignment.extra_components:
        loss = max(assignment.optimal_affinity - assignment.total_affinity, 0)
        sentences.append(
            f"Connecting the proposals took {format_count(link_count, 'link')} and cost "
            f"{loss:,.4g}, of the optimum of {assignment.optimal_affinity:,.6g}."
        )
    if request.fixed.any():
        names = format_list(request.reviewers[is_new.any(axis=0)], 30) or "nobody"
        sentences.append(
            f"Kept {format_count(int(request.fixed.sum()), 'pair')}; new proposals go to {names}."
        )
    return " ".join(sentences)
