from dataclasses import replace

import numpy as np
import pytest

from benchmarks.ranking_validation import build_review, draw_assignment, load_marks
from sejxl.ranking.numerics import quality
from sejxl.ranking.numerics.marks import Marks
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.numerics.review import Stage
from sejxl.ranking.options import RankingOptions
from tests.ranking.calls import build_grid_marks, build_ranking


@pytest.mark.parametrize("model", ["learned", "mean"])
@pytest.mark.parametrize(("proposals", "reviewers"), [(40, 8), (1341, 400)])
def test_lone_outliers_among_reviewers_who_agree_are_flagged(proposals, reviewers, model):
    rng = np.random.default_rng(0)
    assignment = draw_assignment(proposals, reviewers, rng)
    harsh, erratic = np.argsort(assignment.per_reviewer)[reviewers // 2 :][:2]
    noise = rng.normal(0, np.where(assignment.reviewer == erratic, 5, 1)) - 4 * (
        assignment.reviewer == harsh
    )
    value = rng.normal(20, 3, proposals)[assignment.proposal] + noise
    marks = Marks.from_indices(assignment.proposal, assignment.reviewer, value)
    flag = quality.tabulate_reviewers(build_ranking(marks, model=model))["flag"]
    assert (flag[harsh], flag[erratic]) == ("harsh", "erratic")
    assert (flag != "").sum() <= 2 + reviewers // 50
    assert (
        quality.tabulate_reviewers(build_ranking(marks, model=model, best="low"))["flag"][harsh]
        == "lenient"
    )


@pytest.mark.parametrize(("name", "count"), [("snsf_mint", 4), ("nih_r01", 973), ("aibs", 1)])
def test_the_unconnected_groups_of_real_calls(reference_data, name, count):
    ranking = build_ranking(load_marks(reference_data, name))
    groups = quality.tabulate_groups(ranking)
    assert len(groups) == count
    assert groups["proposals"].sum() == len(ranking.marks.proposals)
    assert quality.has_unconnected_rivals(ranking) == (count > 1)


def test_panels_that_follow_the_groups_compare_nothing_unconnected():
    review = build_review(build_grid_marks([[1, None], [2, None], [None, 3]]))
    review = replace(review, panel=np.array(["a", "a", "b"], object))
    assert not quality.has_unconnected_rivals(Ranking(review, RankingOptions(best="high")))
    assert quality.has_unconnected_rivals(Ranking(review, RankingOptions(best="high", budget=1)))


def test_two_stages_side_by_side():
    before, after = build_grid_marks([[6, 5], [4, 4], [2, 1]]), build_grid_marks([[4, 4], [5, 5]])
    review = replace(build_review(before), stages={"first": Stage(before), "final": Stage(after)})
    ranking = Ranking(review, RankingOptions(best="high", model="mean"))
    stages = quality.select_stages(ranking, None, None)
    table = quality.tabulate_stages(*stages)
    assert table["proposal"].tolist() == ["P000001", "P000000", "P000002"]
    assert table["rise"].tolist() == [1, -1, 0]
    reviewers = quality.tabulate_stage_reviewers(*stages)
    assert reviewers["bias_before"].to_numpy() == pytest.approx([1 / 3, -1 / 3])
    assert reviewers["bias_after"].to_numpy() == pytest.approx([1 / 6, -1 / 6])
    for named in ("FINAL", None), (None, "first"):
        assert [one.stage_name for one in quality.select_stages(ranking, *named)] == [
            "final",
            "first",
        ]


def test_one_stage_gives_empty_comparisons():
    stages = quality.select_stages(build_ranking(build_grid_marks([[1, 2], [3, 5]])), None, None)
    assert quality.tabulate_stages(*stages).empty
    assert quality.tabulate_stage_reviewers(*stages).empty
