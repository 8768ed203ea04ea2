"""Validate the tables of a call together, as one review."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sejxl.core.arrays import Bools, Ints
from sejxl.core.errors import InputError, Problems, SejError
from sejxl.core.formatting import format_count, format_list
from sejxl.io.cells import suggest_name
from sejxl.ranking.numerics import quality
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.numerics.review import Review
from sejxl.ranking.options import RankingOptions
from sejxl.ranking.tables.call import read_conflicts, read_decisions
from sejxl.ranking.tables.criteria import read_criteria
from sejxl.ranking.tables.diagnosis import diagnose_marks
from sejxl.ranking.tables.grids import is_grid
from sejxl.ranking.tables.marks import MarkRows, check_scale, read_mark_rows
from sejxl.ranking.tables.proposals import (
    Source,
    check_unused_exclusions,
    read_availability,
    read_budgets,
    read_inclusion,
    read_proposals,
)
from sejxl.ranking.tables.stages import read_stages
from sejxl.study.model import Study
from sejxl.tables.ids import read_ids
from sejxl.tables.roster import Roster, read_roster

_MAX_SUGGESTIONS = 20


def read_ranking(study: Study) -> Ranking:
    return Ranking(study.read_validated(read_review), study.get_options(RankingOptions))


def collect_warnings(study: Study) -> Problems:
    """Return what is wrong or doubtful about valid tables, under the study's settings."""
    try:
        return quality.collect_ranking_warnings(read_ranking(study))
    except SejError as error:
        return Problems(error.problems)


def describe_contents(study: Study) -> str:
    review, table = study.read_validated(read_review), study.get_table("Marks", Problems())
    count = format_count(
        sum(len(stage.overall.value) for stage in review.stages.values()), "review"
    )
    names = f" ({format_list(review.reviewers, 60)})" if table and is_grid(table) else ""
    proposals = format_count(len(review.proposals), "proposal")
    return f"{count} of {proposals} by {format_count(len(review.reviewers), 'reviewer')}{names}"


def get_roster(study: Study, name: str, key: str, problems: Problems) -> Roster | None:
    return read_roster(study.get_table(name, problems), key, problems)


def read_marks(study: Study, problems: Problems) -> MarkRows:
    """Return the rows of Marks, parsed once, even if some are invalid."""
    rows = replace(study, source_problems=()).read_validated(_parse_marks)
    problems += rows.problems
    return replace(rows, problems=problems)


def _parse_marks(study: Study, problems: Problems) -> MarkRows:
    grid = study.require_table("Marks")
    table = study.get_table("Marks", problems)
    if table is None:
        raise InputError(problems)
    if "reviewer" not in table:
        raise InputError([diagnose_marks(grid, table.context).problem])
    return read_mark_rows(table, study.get_options(RankingOptions), Problems(problems))


def read_review(study: Study, problems: Problems) -> Review:
    options = study.get_options(RankingOptions)
    criteria_roster = get_roster(study, "Criteria", "criterion", problems)
    rosters = {
        x: get_roster(study, f"{x.title()}s", x, problems)
        for x in ("proposal", "reviewer", "panel")
    }
    check_unused_exclusions(study, problems)
    rows = read_marks(study, problems)
    if np.isnan(rows.values).all() or (
        "Criteria" in study.tables and study.get_table("Criteria", problems) is None
    ):
        problems.raise_errors()
        raise InputError.from_location(rows.table.source, "there are no marks yet.")
    criteria = read_criteria(criteria_roster, rows, options)
    for code in criteria.codes.values():
        check_scale(
            rows, np.where(rows.get_codes("criterion") == code, rows.values, np.nan), options
        )

    # A row that names only a proposal and has no mark is a note, such as "Checked".
    is_named = (rows.get_codes("proposal") >= 0) & (rows.get_codes("reviewer") >= 0)
    names, proposals = _index_ids(rows, "proposal", is_named, rosters["proposal"])
    reviewer_names, reviewers = _index_ids(rows, "reviewer", is_named, rosters["reviewer"])
    if not names:
        raise InputError(problems)
    details = read_proposals(
        names, index_roster(rosters["proposal"], names), Source(rows.table, proposals), problems
    )
    budgets = read_budgets(rosters["panel"], details.panel, problems)
    decisions = read_decisions(study.get_table("Decisions", problems), names, problems)

    declared = read_conflicts(study, {"proposal": names, "reviewer": reviewer_names}, problems)
    pairs = np.column_stack([proposals, reviewers])
    conflict_pairs = np.unique(
        np.concatenate([declared, pairs[rows.is_conflict & is_named]]), axis=0
    )
    is_used = is_named & _select_rows(rows, rosters["reviewer"], reviewer_names, reviewers)
    size = len(reviewer_names)
    is_used &= ~_match_conflicts(
        rows, proposals * size + reviewers, conflict_pairs @ [size, 1], is_named
    )
    # The rest of the Reviewers table has no part in the results.
    active = np.union1d(np.flatnonzero(np.bincount(reviewers[is_named])), conflict_pairs[:, 1])
    conflict_pairs[:, 1] = np.searchsorted(active, conflict_pairs[:, 1])
    return Review(
        proposals=details.names,
        reviewers=np.array(reviewer_names, object)[active],
        stages=read_stages(
            rows, criteria, proposals, np.searchsorted(active, range(size))[reviewers], is_used
        ),
        conflicts=np.bincount(conflict_pairs[:, 1], minlength=len(active)),
        conflict_pairs=conflict_pairs,
        ineligible=np.flatnonzero(details.is_ineligible),
        withdrawn=np.flatnonzero(details.is_withdrawn),
        decisions=decisions,
        weights=criteria.weights,
        thresholds=criteria.thresholds,
        title=details.title,
        cost=details.cost,
        panel=details.panel,
        panel_budgets=budgets,
    )


def _match_conflicts(rows: MarkRows, keys: Ints, conflict_keys: Ints, is_named: Bools) -> Bools:
    """Return the rows of pairs with a conflict, and warn once for each pair that has marks."""
    is_conflicted = np.isin(keys, conflict_keys) & is_named
    marked = np.flatnonzero(is_conflicted & ~np.isnan(rows.values))
    is_first = np.zeros_like(is_named)
    is_first[marked[np.unique(keys[marked], return_index=True)[1]]] = True
    message = (
        "the reviewer has a conflict of interest, so these marks are set aside at every stage."
    )
    rows.report_rows(is_first, message, warn=True)
    return is_conflicted


def index_roster(roster: Roster | None, names: Sequence[str]) -> Source | None:
    if roster is None:
        return None
    return Source(roster.table, np.append(roster.ids.find_indices(names), -1)[roster.ids.codes])


def _index_ids(
    rows: MarkRows, axis: str, is_named: Bools, roster: Roster | None
) -> tuple[Sequence[str], Ints]:
    """Return the ids in Marks and in `roster`, and the index among them of each row's id."""
    marked = rows.ids[axis].select_rows(is_named)
    if roster is None:
        return marked.names, marked.codes
    unlisted = np.flatnonzero(marked.find_indices(roster.ids.names) < 0)
    unmarked = np.array(roster.ids.names, object)[roster.ids.find_indices(marked.names) < 0]
    codes, first_rows = np.unique(marked.codes, return_index=True)
    first_rows = np.sort(first_rows[np.isin(codes, unlisted)])

    def describe_unlisted(row: int) -> str:
        hint = (
            suggest_name(marked.get_name(row), unmarked)
            if row in first_rows[:_MAX_SUGGESTIONS]
            else ""
        )
        return f"this {axis} is not in the {axis.title()}s table.{hint}"

    rows.report_rows(np.isin(np.arange(len(is_named)), first_rows), describe_unlisted, warn=True)
    names = read_ids([*roster.ids.names, *(marked.names[code] for code in unlisted)]).names
    return names, np.append(marked.find_indices(names), -1)[marked.codes]


def _select_rows(
    rows: MarkRows, roster: Roster | None, names: Sequence[str], reviewers: Ints
) -> Bools:
    """Return the rows that neither Marks nor Reviewers excludes."""
    is_included = read_inclusion(rows.table, rows.problems)
    if source := index_roster(roster, names):
        is_excluded = ~read_availability(source.table, rows.problems)[0]
        is_included &= ~np.isin(reviewers, source.indices[is_excluded])
    is_omitted = ~is_included & ~np.isnan(rows.values)
    rows.warn_once(
        is_omitted,
        f"this mark is excluded. Left out for this: {format_count(int(is_omitted.sum()), 'mark')}.",
    )
    return is_included
