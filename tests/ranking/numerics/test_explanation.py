import numpy as np
import pytest

import sejxl
from benchmarks.ranking_validation import simulate_call
from sejxl.ranking.numerics import explanation
from tests.ranking.calls import build_ranking

MARKS = [["proposal", "A", "B"], ["P1", 1, 2], ["P2", 4, None], [3, 5, 6]]


@pytest.mark.parametrize("best", ["high", "low"])
@pytest.mark.parametrize("model", ["learned", "paper", "mean"])
def test_contributions_and_adjustments_add_up_to_the_score(model, best):
    marks = simulate_call(32, 33, 0).marks
    ranking = build_ranking(marks, model=model, best=best, lowest_mark=0, highest_mark=30)
    score = ranking.estimate.fit.score
    table = explanation.tabulate_contributions(ranking)
    sums = table.groupby("proposal")[["weight", "contribution"]].sum()
    assert sums["weight"].to_numpy() == pytest.approx(1, abs=1e-12)
    assert sums["contribution"].to_numpy() == pytest.approx(score, abs=1e-11)
    assert len(table) == len(marks.value) + 32 * (model != "mean")
    steps = explanation.tabulate_adjustments(ranking)
    assert steps.iloc[:, 1:5].sum(axis=1).to_numpy() == pytest.approx(score, abs=1e-11)
    bias = np.bincount(marks.proposal, ranking.estimate.fit.bias[marks.reviewer])
    expected = -bias / marks.per_proposal * (model != "mean")
    assert steps["for_bias"].to_numpy() == pytest.approx(expected)


def test_one_proposal_is_selected_by_its_id():
    rows = sejxl.call("SEJ_EXPLAIN", MARKS, "high", "p2")
    assert [row[:2] for row in rows[1:]] == [["P2", "A"], ["P2", "(average of the call)"]]
    assert len(sejxl.call("SEJ_EXPLAIN", MARKS, "high", 3.0)) == 4
    assert "no proposal P4" in sejxl.call("SEJ_EXPLAIN", MARKS, "high", "P4")
    settings = [["best", "high"], ["model", "discrete"]]
    assert "not a weighted sum" in sejxl.call("SEJ_EXPLAIN", MARKS, settings)
