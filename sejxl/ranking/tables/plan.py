"""Validate the tables that plan a call, as a request for an assignment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.core.limits import check_limit
from sejxl.io.cells import format_cell, normalise_word, suggest_name
from sejxl.ranking import limits
from sejxl.ranking.numerics.assignment_loads import AssignmentRequest
from sejxl.ranking.options import RankingOptions
from sejxl.ranking.tables.call import read_conflicts, resolve_ids, select_pairs, split_list
from sejxl.ranking.tables.proposals import (
    Proposals,
    check_unused_exclusions,
    read_availability,
    read_inclusion,
    read_proposals,
)
from sejxl.ranking.tables.reader import get_roster, index_roster, read_marks
from sejxl.study.model import Study
from sejxl.tables.mapping import describe_mapping
from sejxl.tables.model import Table
from sejxl.tables.roster import Roster


@dataclass(frozen=True, eq=False)
class Plan:
    """The proposals in the competition, the listed reviewers, and the pairs that stand.

    The matrices are proposals by reviewers. `assigned` lacks the pairs that have lapsed through a
    conflict or a drop-out. `other_counts` has each proposal's reviews by unlisted reviewers.
    """

    proposals: Proposals
    is_active: Bools
    proposal_table: Table  # both in id order
    reviewer_table: Table
    reviewers: Sequence[str]
    is_available: Bools
    loads: Floats  # min_reviews and max_reviews, with NaN for a blank
    conflicts: Bools
    assigned: Bools
    marked: Bools
    other_counts: Ints


def _require_roster(study: Study, name: str, key: str, problems: Problems) -> Roster:
    roster = get_roster(study, name, key, problems)
    problems.raise_errors()
    if roster is None:
        raise InputError.from_location(name, f"this table is missing or empty. List each {key}.")
    return roster


def read_plan(study: Study, problems: Problems) -> Plan:
    proposals = _require_roster(study, "Proposals", "proposal", problems)
    reviewers = _require_roster(study, "Reviewers", "reviewer", problems)
    check_unused_exclusions(study, problems)
    names = {"proposal": proposals.ids.names, "reviewer": reviewers.ids.names}
    shape = len(proposals.rows), len(reviewers.rows)
    check_limit(limits.ASSIGNMENT_PAIRS, shape[0] * shape[1], "pairs of proposal and reviewer")
    details = read_proposals(
        names["proposal"], index_roster(proposals, names["proposal"]), None, problems
    )
    is_active = ~(details.is_ineligible | details.is_withdrawn)
    table = reviewers.table.select_rows(reviewers.rows.tolist())
    is_included, is_available = read_availability(table, problems)
    loads = _read_loads(table, problems)
    is_available &= is_included & (loads[:, 1] != 0)

    conflicts, assigned, marked = np.zeros((3, *shape), bool)
    conflicts[tuple(read_conflicts(study, names, problems).T)] = True
    other_counts = _read_marked_pairs(study, names, marked, conflicts, problems)
    marked &= is_included & ~conflicts
    if pairs := study.get_table("Assignments", problems):
        pairs = select_pairs(pairs, "assigned", problems)
        rows = resolve_ids(pairs, "proposal", names["proposal"], problems)
        columns = resolve_ids(pairs, "reviewer", names["reviewer"], problems, "their pairs lapse")
        problems.raise_errors()
        assigned[rows[columns >= 0], columns[columns >= 0]] = True
    assigned &= is_active[:, None]
    for lapsed, cause in (
        (assigned & conflicts, "a conflict of interest"),
        (assigned & ~conflicts & ~is_available & ~marked, "a reviewer who is not available"),
    ):
        assigned &= ~lapsed
        if descriptions := [
            f"{names['reviewer'][y]} for {names['proposal'][x]}" for x, y in np.argwhere(lapsed)
        ]:
            problems.add_warning(
                "Assignments",
                f"these pairs lapse, because of {cause}: {format_list(descriptions)}.",
            )
    proposal_table = proposals.table.select_rows(proposals.rows.tolist())
    return Plan(
        details,
        is_active,
        proposal_table,
        table,
        names["reviewer"],
        is_available,
        loads,
        conflicts,
        assigned,
        marked,
        other_counts,
    )


def _read_loads(table: Table, problems: Problems) -> Floats:
    columns = ("min_reviews", "max_reviews")
    loads = table.read_numbers(columns, problems)
    for row, column in np.argwhere((loads < 0) | (loads % 1 > 0)).tolist():
        message = f"{columns[column]} must be a whole number from 0, not {loads[row, column]:g}."
        problems.add_error(table.locate_cell(row, columns[column]), message)
    for row in np.flatnonzero((loads[:, 0] > loads[:, 1]) & (loads[:, 1] > 0)).tolist():
        message = f"min_reviews ({loads[row, 0]:g}) exceeds max_reviews ({loads[row, 1]:g})."
        problems.add_error(table.locate_cell(row, "min_reviews"), message)
    return loads


def _read_marked_pairs(
    study: Study,
    names: Mapping[str, Sequence[str]],
    marked: Bools,
    conflicts: Bools,
    problems: Problems,
) -> Ints:
    """Fill `marked` and `conflicts` from Marks, and count the reviews by unlisted reviewers."""
    if "Marks" not in study.tables:
        return np.zeros(len(marked), np.int64)
    rows = read_marks(study, problems)
    proposals, reviewers = (
        np.append(rows.ids[x].find_indices(names[x]), -1)[rows.ids[x].codes] for x in names
    )
    has_mark = (
        ~np.isnan(rows.values)
        & ~rows.is_conflict
        & read_inclusion(rows.table, problems)
        & (proposals >= 0)
    )
    for matrix, mask in (marked, has_mark), (conflicts, rows.is_conflict & (proposals >= 0)):
        matrix[proposals[mask & (reviewers >= 0)], reviewers[mask & (reviewers >= 0)]] = True
    others = np.column_stack([proposals, rows.get_codes("reviewer")])[has_mark & (reviewers < 0)]
    return np.bincount(np.unique(others, axis=0)[:, 0], minlength=len(marked))


def read_request(study: Study, problems: Problems) -> AssignmentRequest:
    plan, options = read_plan(study, problems), study.get_options(RankingOptions)
    fixed = (plan.assigned | plan.marked) & plan.is_active[:, None]
    fixed_loads, active = fixed.sum(axis=0), plan.is_active
    min_loads = np.where(plan.is_available, np.nan_to_num(plan.loads[:, 0]), 0)
    max_loads = np.where(
        plan.is_available, np.nan_to_num(plan.loads[:, 1], nan=np.inf), fixed_loads
    )
    for index in np.flatnonzero(fixed_loads > max_loads).tolist():
        problems.add_error(
            plan.reviewer_table.locate_cell(index, "max_reviews"),
            f"max_reviews is {max_loads[index]:g}, but {plan.reviewers[index]} already has "
            f"{format_count(fixed_loads[index], 'proposal')}. Raise it, or delete rows from "
            "Assignments.",
        )
    if not active.any():
        problems.add_error("Proposals", "every proposal is ineligible or withdrawn.")
    allowed = _match_panels(plan, problems) & ~plan.conflicts & ~_match_applicants(plan, problems)
    panels = plan.proposals.panel
    shares_budget = panels is None or (
        options.budget is not None and not study.get_table("Panels", problems)
    )
    groups = (
        np.zeros(len(active), np.int64)
        if panels is None or shares_budget
        else np.unique(panels, return_inverse=True)[1]
    )
    return AssignmentRequest(
        proposals=plan.proposals.names[active],
        reviewers=np.array(plan.reviewers, object),
        affinity=_read_affinity(study, plan, problems)[active],
        allowed=(allowed & plan.is_available)[active],
        fixed=fixed[active],
        review_counts=(options.reviews_per_proposal - plan.other_counts)[active],
        min_loads=min_loads,
        max_loads=max_loads,
        budget_groups=groups[active],
    )


def _match_panels(plan: Plan, problems: Problems) -> Bools:
    """A reviewer without a panel serves all, and one with several serves each."""
    allowed, table = np.ones(plan.conflicts.shape, bool), plan.reviewer_table
    if plan.proposals.panel is None:
        return allowed
    panels = np.array([name.casefold() for name in plan.proposals.panel])
    known = dict(zip(panels.tolist(), plan.proposals.panel, strict=True))
    for index, cell in enumerate(table["panel"]):
        if own := split_list(cell, known):
            allowed[:, index] = np.isin(panels, [name.casefold() for name in own])
        for name in (name for name in own if name.casefold() not in known):
            message = (
                "no proposal has the panel "
                f"{format_cell(name)}.{suggest_name(name, known.values())}"
            )
            problems.add_warning(table.locate_cell(index, "panel"), message)
    return allowed


def _match_applicants(plan: Plan, problems: Problems) -> Bools:
    """Return the pairs in which the reviewer is the applicant."""
    is_own = np.zeros_like(plan.conflicts)
    spellings = zip(plan.reviewers, plan.reviewer_table["name"], strict=True)
    indices = {normalise_word(x): index for index, pair in enumerate(spellings) for x in pair if x}
    for row, cell in enumerate(plan.proposal_table["applicant"]):
        for index in {
            indices.get(normalise_word(x), -1) for x in (cell, *split_list(cell)) if x
        } - {-1}:
            is_own[row, index] = True
            if not plan.conflicts[row, index]:
                message = (
                    f"reviewer {plan.reviewers[index]} is the applicant, and is not chosen for "
                    "this proposal."
                )
                problems.add_warning(plan.proposal_table.locate_cell(row, "applicant"), message)
    return is_own


def _read_affinity(study: Study, plan: Plan, problems: Problems) -> Floats:
    """Return the listed affinities, or else the numbers of shared topics, or else ones."""
    if table := study.get_table("Affinities", problems):
        return _read_listed_affinity(table, plan, problems)
    topics = [
        [{normalise_word(topic) for topic in split_list(cell)} for cell in table["topics"]]
        for table in (plan.proposal_table, plan.reviewer_table)
    ]
    shared = {x: index for index, x in enumerate(set().union(*topics[0]) & set().union(*topics[1]))}
    if not shared:
        if any(topics[0]) or any(topics[1]):
            problems.add_warning(
                "Reviewers",
                "no reviewer shares a topic with any proposal, so all affinities are equal.",
            )
        return np.ones(plan.conflicts.shape)

    from scipy.sparse import csr_array

    def build_incidence(sets: Sequence[set[str]]) -> csr_array:
        pairs = np.array(
            [(row, shared[x]) for row, each in enumerate(sets) for x in each & shared.keys()]
        )
        return csr_array((np.ones(len(pairs)), tuple(pairs.T)), (len(sets), len(shared)))

    return np.asarray((build_incidence(topics[0]) @ build_incidence(topics[1]).T).toarray())


def _read_listed_affinity(table: Table, plan: Plan, problems: Problems) -> Floats:
    if "affinity" not in table:
        lines = format_list((describe_mapping({x: "affinity"}) for x in table.extras), 5, "or")
        problems.add_error(table.source, f'the header lacks "affinity". Add {lines or "it"}.')
    rows = resolve_ids(
        table, "proposal", plan.proposals.names.tolist(), problems, "its affinities are not used"
    )
    columns = resolve_ids(
        table, "reviewer", plan.reviewers, problems, "their affinities are not used"
    )
    values = table.read_numbers(["affinity"], problems)[:, 0]
    used = np.flatnonzero((rows >= 0) & (columns >= 0) & ~np.isnan(values))
    affinity = np.zeros(plan.conflicts.shape)
    affinity[rows[used], columns[used]] = values[used]
    for row in used[affinity[rows[used], columns[used]] != values[used]][:20].tolist():
        message = (
            f"the affinity is {values[row]:g} here, and {affinity[rows[row], columns[row]]:g} in a "
            "later row."
        )
        problems.add_error(table.locate_cell(row, "affinity"), message)
    return affinity
