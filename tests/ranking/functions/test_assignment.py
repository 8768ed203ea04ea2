"""SEJ_ASSIGN and sejxl assign, from the tables of a call."""

import random
from collections import Counter

import pytest

import sejxl
from sejxl.core.errors import InputError, LimitError
from sejxl.ranking import limits
from sejxl.ranking.functions.assignment import assign_reviewers
from tests.samples import run_command, write_workbook

PAIR_HEADER = ["proposal", "reviewer"]
TOPICS = ["soil", "rivers", "birds"]
PROPOSALS = [["proposal", "topics"], *([f"P{x}", f"{TOPICS[x % 3]}; maps"] for x in range(1, 13))]
REVIEWERS = [["reviewer", "topics"], *([x, TOPICS[i % 3].upper()] for i, x in enumerate("ABCDEF"))]


def list_pairs(reviews_per_proposal=2, **tables):
    tables = {"Proposals": PROPOSALS, "Reviewers": REVIEWERS, **tables}
    table = assign_reviewers(tables, reviews_per_proposal=reviews_per_proposal)
    return set(zip(table["proposal"], table["reviewer"], strict=True))


def add_column(rows, header, cells):
    return [[*rows[0], header], *([*row, cells.get(row[0])] for row in rows[1:])]


def test_topics_give_the_affinity_and_loads_are_even():
    header, *rows = sejxl.call("SEJ_ASSIGN", PROPOSALS, REVIEWERS)
    assert header == ["proposal", "reviewer", "affinity"]
    assert set(Counter(row[0] for row in rows).values()) == {3}
    assert set(Counter(row[1] for row in rows).values()) == {6}
    assert sum(row[2] for row in rows) == 2 * 12


def test_affinities_as_a_list_or_a_grid_beat_topics():
    listed = [[*PAIR_HEADER, "affinity"], ["P1", "A", 5], ["P1", "C", 4], ["P2", "A", -1]]
    grid = [["proposal", "A", "C"], ["P1", 5, 4], ["P2", -1, None]]
    pairs = list_pairs(Affinities=listed)
    assert pairs == list_pairs(Affinities=grid) > {("P1", "A"), ("P1", "C")}
    assert ("P2", "A") not in pairs


def test_row_order_changes_no_pair():
    def shuffle_rows(rows):
        return [rows[0], *random.Random(3).sample(rows[1:], len(rows) - 1)]

    shuffled = {"Proposals": shuffle_rows(PROPOSALS), "Reviewers": shuffle_rows(REVIEWERS)}
    assert list_pairs(3, **shuffled) == list_pairs(3)


def test_panels_conflicts_applicants_and_withdrawals_are_respected():
    panels = {f"P{x}": "north" if x < 7 else "south" for x in range(1, 13)}
    proposals = add_column(add_column(PROPOSALS, "panel", panels), "withdrawn", {"P12": "yes"})
    reviewers = add_column(REVIEWERS, "panel", {"A": "North", "B": "south", "C": "north, south"})
    pairs = list_pairs(
        Proposals=add_column(proposals, "applicant", {"P2": "C"}),
        Reviewers=reviewers,
        Conflicts=[PAIR_HEADER, ["P3", "A"], ["P3", "D"]],
    )
    assert not pairs & {("P3", "A"), ("P3", "D"), ("P2", "C")}
    assert {panels[x] for x, y in pairs if y == "A"} == {"north"}
    assert {panels[x] for x, y in pairs if y == "B"} == {"south"}
    assert Counter(x for x, _ in pairs) == {f"P{x}": 2 for x in range(1, 12)}


@pytest.mark.parametrize(
    "reviewers",
    [
        add_column(REVIEWERS, "available", {"F": "no"}),
        add_column(REVIEWERS, "status", {"F": "withdrawn"}),
        add_column(REVIEWERS, "max_reviews", {"F": 0}),
        REVIEWERS[:-1],
    ],
)
def test_a_drop_out_is_replaced_without_changing_other_pairs(reviewers):
    before = list_pairs()
    after = list_pairs(Reviewers=reviewers, Assignments=[PAIR_HEADER, *before])
    assert before - after == {pair for pair in before if pair[1] == "F"}
    assert Counter(x for x, _ in after) == Counter(x for x, _ in before)
    assert sorted(Counter(y for _, y in after).values()) == [4, 5, 5, 5, 5]


def test_marks_of_a_drop_out_stand_and_a_declared_conflict_is_replaced():
    before = list_pairs()
    marked, conflicted = (min(pair for pair in before if pair[1] == name) for name in "FA")
    after = list_pairs(
        Reviewers=add_column(REVIEWERS, "available", {"F": "no"}),
        Assignments=[PAIR_HEADER, *before],
        Marks=[[*PAIR_HEADER, "mark"], [*marked, 4], [*conflicted, "COI"]],
    )
    assert {pair for pair in after if pair[1] == "F"} == {marked}
    assert conflicted not in after
    assert len(after) == len(before)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"Conflicts": [PAIR_HEADER, ["P1", "Z"]]}, 'no reviewer "Z"'),
        ({"Assignments": [PAIR_HEADER, ["P99", "A"]]}, 'no proposal "P99"'),
        ({"Conflicts": [PAIR_HEADER, *(["P4", x] for x in "ABCDE")]}, r"P4 \(1 available\)"),
        ({"Reviewers": add_column(REVIEWERS, "max_reviews", {"A": 2.5})}, "whole number"),
        (
            {"Reviewers": add_column(REVIEWERS, "max_reviews", dict.fromkeys("ABCDEF", 3))},
            "6 more than max_reviews",
        ),
        ({"Reviewers": REVIEWERS[:1]}, "Reviewers: this table is missing or empty"),
        ({"Affinities": [[*PAIR_HEADER, "affinity"], ["P1", "A", 1], ["P1", "A", 2]]}, "later row"),
        (
            {
                "Reviewers": add_column(REVIEWERS, "max_reviews", {"A": 1}),
                "Assignments": [PAIR_HEADER, ["P1", "A"], ["P2", "A"]],
            },
            "A already has 2 proposals",
        ),
    ],
)
def test_invalid_request_names_its_cause(tables, message):
    with pytest.raises(InputError, match=message):
        list_pairs(**tables)


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "ASSIGNMENT_PAIRS", 71)
    with pytest.raises((InputError, LimitError), match="72 pairs"):
        list_pairs()


@pytest.mark.slow
def test_an_infeasible_request_writes_nothing(tmp_path):
    path = write_workbook(tmp_path / "call.xlsx", Proposals=PROPOSALS, Reviewers=REVIEWERS[:3])
    process = run_command("assign", path, "-o", tmp_path / "new.xlsx")
    assert process.returncode == 1
    assert "P1 (2 available)" in process.stdout + process.stderr
    assert list(tmp_path.iterdir()) == [path]
