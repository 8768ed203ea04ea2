from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from benchmarks.ranking_manipulation import measure_gaming, measure_hostile_review
from benchmarks.ranking_validation import build_review, simulate_call
from sejxl.core.errors import InputError
from sejxl.ranking.numerics import results
from sejxl.ranking.numerics.funding import tabulate_funding
from sejxl.ranking.numerics.marks import Marks
from sejxl.ranking.numerics.quality import tabulate_reviewers
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.numerics.review import Stage
from sejxl.ranking.options import RankingOptions
from tests.ranking.calls import MODELS, build_grid_marks, build_ranking, small_calls

SCALE = {"lowest_mark": 1, "highest_mark": 6}
DEGENERATE = {
    "one mark": [[4]],
    "one proposal": [[5, 3, 4]],
    "one reviewer": [[6], [4], [3], [1]],
    "one mark each": [[6, None, None], [None, 4, None], [None, None, 1]],
    "all equal": [[5, 5, None], [5, None, 5], [None, 5, 5]],
    "full agreement": [[6, 6], [4, 4], [1, 1]],
}


def select_numeric_columns(table):
    return (
        table.drop(columns=["draw_order", "amount", "reserve_order"], errors="ignore")
        .select_dtypes("number")
        .astype(float)
    )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.slow
def test_degenerate_calls_keep_the_order_of_their_marks(name, model):
    ranking = build_ranking(build_grid_marks(DEGENERATE[name]), model=model, budget=1, **SCALE)
    assert (ranking.rank == ranking.rank_by_mean).all()
    funding, reviewers = tabulate_funding(ranking), tabulate_reviewers(ranking)
    for table in results.tabulate_ranks(ranking), funding, reviewers:
        assert np.isfinite(select_numeric_columns(table)).all(axis=None)
    assert funding["p_funded"].sum() == pytest.approx(1, abs=0.02)
    assert (reviewers["flag"] == "").all()


@settings(max_examples=25)
@given(small_calls)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_equal_marks_from_the_same_reviewers_share_a_rank(model, marks):
    first, duplicate = marks.proposal == 0, len(marks.proposals)
    doubled = Marks.from_indices(
        np.append(marks.proposal, [duplicate] * first.sum()),
        *(np.append(part, part[first]) for part in (marks.reviewer, marks.value)),
    )
    ranking = build_ranking(doubled, model=model, **SCALE)
    assert ranking.rank[0] == ranking.rank[duplicate]
    assert np.isfinite(select_numeric_columns(tabulate_reviewers(ranking))).all(axis=None)


def test_equal_marks_from_different_but_equal_reviewers_share_a_rank():
    table = [[6, 4, None, None], [None, None, 6, 4], [2, 3, 2, 3], [5, 5, 5, 5]]
    rank = build_ranking(build_grid_marks(table)).rank
    assert rank[0] == rank[1]


def test_duplicates_at_the_line_get_the_same_row():
    ranking = build_ranking(build_grid_marks([[6, 6], [4, 3], [4, 3], [1, 1]]), budget=2)
    table = tabulate_funding(ranking).drop(columns="proposal")
    assert table["decision"].tolist() == ["fund", "lottery", "lottery", "reject"]
    assert table.iloc[1].equals(table.iloc[2])
    assert table["drawn"].isna().all()


@pytest.mark.slow
def test_the_random_seed_changes_neither_scores_nor_order():
    marks = simulate_call(32, 33, 0).marks
    one, other = (tabulate_funding(build_ranking(marks, budget=8, random_seed=s)) for s in (1, 2))
    official = ["proposal", "score", "rank"]
    assert one[official].equals(other[official])
    assert not one["p_funded"].equals(other["p_funded"])


@pytest.mark.slow
def test_low_is_best_mirrors_high_is_best():
    marks = simulate_call(32, 33, 0).marks
    mirrored = Marks.from_indices(marks.proposal, marks.reviewer, 30 - marks.value)
    high = tabulate_funding(build_ranking(marks, budget=8))
    low = tabulate_funding(build_ranking(mirrored, budget=8, best="low"))
    assert low["proposal"].equals(high["proposal"])
    assert low["p_funded"].to_numpy() == pytest.approx(high["p_funded"], abs=0.02)
    assert low["score_low"].to_numpy() == pytest.approx(30 - high["score_high"], abs=0.3)


def build_custom_ranking(table, options, **fields):
    review = replace(build_review(build_grid_marks(table)), **fields)
    return Ranking(review, RankingOptions(best="high", **options))


SEPARATED_MARKS = [[60, 61, 60], [50, 50, 51], [41, 40, 40], [30, 31, 30]]


def test_each_panel_is_ranked_and_funded_alone():
    panel = np.array(["b", "a", "b", "a"], object)
    ranking = build_custom_ranking(SEPARATED_MARKS, {}, panel=panel, panel_budgets={"a": 1, "b": 0})
    table = tabulate_funding(ranking)
    assert table[["panel", "rank", "decision", "p_funded"]].to_numpy().tolist() == [
        ["a", 1, "fund", pytest.approx(1, abs=0.01)],
        ["a", 2, "reject", pytest.approx(0, abs=0.01)],
        ["b", 1, "reject", 0],
        ["b", 2, "reject", 0],
    ]


def test_one_budget_for_several_panels_is_spent_once():
    ranking = build_custom_ranking(
        SEPARATED_MARKS, {"budget": 1}, panel=np.array(["b", "a", "b", "a"], object)
    )
    assert tabulate_funding(ranking)["decision"].tolist() == ["fund", *["reject"] * 3]


def test_money_passes_over_a_proposal_that_the_whole_budget_cannot_pay_for():
    options = {"budget": 100, "budget_unit": "money"}
    table = tabulate_funding(
        build_custom_ranking(SEPARATED_MARKS, options, cost=np.array([101, 60, 40, 5.0]))
    )
    assert table["decision"].tolist() == ["reject", "fund", "fund", "reject"]
    assert table["note"][0] == "costs more than the whole budget"


@pytest.mark.parametrize(
    ("options", "cost", "message"),
    [
        ({}, None, "There is no budget"),
        ({"budget": 1.5}, None, "1.5 cannot be a number of these 4 proposals"),
        ({"budget": 5e5}, np.ones(4), "500,000 cannot be .* set budget_unit to money"),
        ({"budget": 9, "budget_unit": "money"}, np.array([1, np.nan, 1, 1]), "none for P000001"),
    ],
)
def test_budgets_that_cannot_be_meant(options, cost, message):
    with pytest.raises(InputError, match=message):
        tabulate_funding(build_custom_ranking(SEPARATED_MARKS, options, cost=cost))


def build_threshold_ranking(threshold):
    method = build_grid_marks([[2, 3, 3], [3, 3, 3], [5, 5, 4], [4, 5, 5]])
    stages = {"": Stage(build_grid_marks(SEPARATED_MARKS), {"method": method})}
    return build_custom_ranking(
        SEPARATED_MARKS, {"budget": 1}, stages=stages, thresholds={"method": threshold}
    )


def test_the_plain_mean_decides_eligibility_and_the_reason_is_listed():
    ranking = build_threshold_ranking(3)
    table = tabulate_funding(ranking)
    assert table["proposal"].tolist() == ["P000001", "P000002", "P000003", "P000000"]
    assert table["decision"].tolist() == ["fund", "reject", "reject", "reject"]
    assert table["note"].iloc[-1] == "ineligible: method 2.667 is below 3"
    assert table["rank"].iloc[-1] is pd.NA
    criteria = results.tabulate_criteria(ranking)
    assert criteria["passes"].tolist() == [False, True, True, True]
    assert criteria["p_pass"].to_numpy() == pytest.approx([0.3, 0.6, 1, 1], abs=0.15)


def test_a_call_that_nobody_is_eligible_for_funds_nobody():
    ranking = build_threshold_ranking(6)
    assert (tabulate_funding(ranking)["decision"] == "reject").all()
    assert results.tabulate_discussion(ranking).empty
    assert results.compute_coincidence(ranking) is None


def test_a_proposal_that_drew_the_harsh_reviewers_is_one_to_discuss():
    shared = [[mark, mark, mark - 3, mark - 3] for mark in (4, 5, 6, 4, 5, 6)]
    ranking = build_ranking(
        build_grid_marks([[7, 7, None, None], [None, None, 6, 6], *shared]), budget=1
    )
    table = results.tabulate_discussion(ranking)
    assert table[["proposal", "outcome", "outcome_by_mean"]].to_numpy().tolist() == [
        ["P000001", "within budget", "outside budget"],
        ["P000000", "outside budget", "within budget"],
    ]
    assert results.compute_coincidence(ranking) == 0


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_a_hostile_review_is_listed_with_its_reviewer_even_without_a_budget(model):
    table = [[mark + (mark + step) % 2 for step in range(4)] for mark in (2, 3, 4, 5) * 3]
    table[3][2] = 1
    ranking = build_ranking(build_grid_marks(table), model=model, **SCALE)
    listed = results.tabulate_discussion(ranking)[["proposal", "reason", "reviewer"]]
    assert listed.to_numpy().tolist() == [["P000003", "reviewers disagree", "R000002"]]


@pytest.mark.slow
def test_the_documented_effects_of_manipulation():
    by_score, by_mean, *_ = measure_gaming(2, 30)
    assert by_score > 1.5 * by_mean > 0
    *_, listed, listed_without = measure_hostile_review(9, 30)
    assert listed > 0.9 > 0.25 > listed_without


def test_each_review_keeps_its_latest_marks_up_to_the_ranking_stage():
    grids = [[9, 8], [5, 4], [1, 2]], [[None, None], [6, None]], [[None, 3]]
    stages = {}
    for name, grid in zip("123", grids, strict=True):
        cells = np.array(grid, float)
        marks = Marks.from_indices(*np.nonzero(~np.isnan(cells)), cells[~np.isnan(cells)])
        stages[name] = Stage(marks, {"method": replace(marks, value=marks.value * 2)})
    for name, expected in ("1", [8.5, 4.5, 1.5]), ("2", [8.5, 5, 1.5]), ("3", [6, 5, 1.5]):
        stage = build_custom_ranking(grids[0], {"stage": name}, stages=stages).stage
        assert stage.overall.means.tolist() == expected
        assert (stage.criteria["method"].means / 2).tolist() == expected
