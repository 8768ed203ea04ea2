"""Outcomes, amounts, reserves and totals, with and without the Decisions table."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.ranking_validation import build_review, simulate_call
from sejxl.core.errors import InputError
from sejxl.ranking.numerics.funding import tabulate_funding, tabulate_totals
from sejxl.ranking.numerics.marks import Marks
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.numerics.review import PanelDecision
from sejxl.ranking.options import RankingOptions
from tests.ranking.calls import build_grid_marks

SEPARATED = [[60, 61], [50, 50], [41, 40], [30, 31], [20, 20]]
TIED = [[60, 60], [40, 41], [40, 41], [40, 41], [20, 20]]
MONEY = {"budget_unit": "money", "budget": 100}


def build_call(table=SEPARATED, decisions=(), cost=None, fields=None, **options):
    review = replace(
        build_review(build_grid_marks(table)),
        decisions=tuple(PanelDecision(*row) for row in decisions),
        cost=None if cost is None else np.array(cost, float),
        **fields or {},
    )
    return Ranking(review, RankingOptions(best="high", model="mean", **options))


def get_outcomes(*arguments, **options):
    table = tabulate_funding(build_call(*arguments, **options))
    return " ".join(table.sort_values("proposal")["outcome"])


def test_anyone_can_repeat_the_draw_with_sha_256():
    table = tabulate_funding(build_call(TIED, budget=2, lottery_seed=2027))
    entries = table[1:4]
    hashes = [hashlib.sha256(f"2027:{name}".encode()).hexdigest() for name in entries["proposal"]]
    assert entries["draw_order"].tolist() == [sorted(hashes).index(x) + 1 for x in hashes]
    assert entries["drawn"].tolist() == (entries["draw_order"] == 1).tolist()
    assert table["reserve_order"].fillna(0).tolist() == [0, *(entries["draw_order"] - 1), 3]


def test_a_lottery_is_pending_until_it_is_drawn():
    assert get_outcomes(TIED, budget=2) == "funded pending pending pending reserve"
    assert tabulate_totals(build_call(TIED, budget=2)).iloc[0].tolist() == [
        *("Whole call", 5, 1, 3, 2, 1, 1, 0.5)
    ]


def test_the_rank_rule_leaves_a_tie_to_the_panel():
    options = {"budget": 2, "decision_rule": "rank", "lottery_seed": 1}
    table = tabulate_funding(build_call(TIED, **options))
    assert table["decision"].tolist() == ["fund", *["pending"] * 3, "reject"]
    assert table["drawn"].isna().all()
    assert get_outcomes(TIED, [(2, "fund")], **options) == "funded reserve funded reserve reserve"


@pytest.mark.slow
def test_a_smaller_lottery_interval_gives_a_smaller_lottery():
    review = build_review(simulate_call(60, 20, 0).marks)
    sizes = [
        (tabulate_funding(Ranking(review, options))["decision"] == "lottery").sum()
        for options in (
            RankingOptions(best="high", budget=15, lottery_interval=x) for x in (0.1, 0.5, 0.9)
        )
    ]
    assert sizes[0] < sizes[1] < sizes[2]


@pytest.mark.parametrize("rule", ["lottery", "rank"])
def test_over_budget_stops_or_skips(rule):
    call = {"cost": [20, 90, 50, 40, 30], "decision_rule": rule, **MONEY}
    assert get_outcomes(**call) == "funded reserve reserve reserve reserve"
    assert tabulate_totals(build_call(**call))["left"].item() == 80
    table = tabulate_funding(build_call(**call, over_budget="skip"))
    assert table["amount"].tolist() == [20, 0, 50, 0, 30]
    assert table["p_funded"].tolist() == [1, 0, 1, 0, 1]
    assert table["note"][[1, 3]].eq("costs more than is left of the budget").all()


@pytest.mark.parametrize(
    ("decisions", "amounts"),
    [
        ([], [50, 40, 0, 0, 0]),
        ([(0, "withdrawn")], [0, 40, 30, 30, 0]),
        ([(1, "reject")], [50, 0, 30, 0, 0]),
        ([(0, "fund", "", 30)], [30, 40, 30, 0, 0]),
        ([(0, "fund", "", 60)], [60, 40, 0, 0, 0]),
        ([(4, "fund")], [50, 40, 0, 0, 10]),
        ([(1, "reject"), (3, "fund")], [50, 0, 0, 30, 0]),
        ([(2, "withdrawn")], [50, 40, 0, 0, 0]),
    ],
)
def test_decisions_free_or_take_money(decisions, amounts):
    call = build_call(SEPARATED, decisions, [50, 40, 30, 30, 10], **MONEY)
    assert tabulate_funding(call)["amount"].tolist() == amounts
    assert tabulate_totals(call)["left"].item() == 100 - sum(amounts)


@pytest.mark.parametrize(
    ("table", "decision", "options", "message"),
    [
        (SEPARATED, (2, "fund"), MONEY, "funding P000002 exceeds the budget by 20"),
        (SEPARATED, (0, "fund", "", 1e9), MONEY, "by 999,999,940"),
        (SEPARATED, (2, "fund"), {"budget": 2}, "by 1 award"),
        (TIED, (4, "fund"), {"budget": 2}, "by 1 award"),  # the lottery's award is committed
    ],
)
def test_an_added_award_must_not_overspend(table, decision, options, message):
    with pytest.raises(InputError, match=message):
        tabulate_funding(build_call(table, [decision], [50, 40, 30, 30, 10], **options))


def test_a_proposal_that_the_proposals_table_excludes_never_enters():
    fields = {"withdrawn": np.array([0]), "ineligible": np.array([1])}
    assert get_outcomes(fields=fields, budget=2) == "withdrawn rejected funded funded reserve"
    with pytest.raises(InputError, match=r"P000001 cannot be funded \(ineligible"):
        get_outcomes(SEPARATED, [(1, "fund")], fields=fields, budget=2)


def test_a_freed_award_is_not_given_to_one_of_tied_reserves_by_its_id():
    assert get_outcomes(TIED, [(0, "withdrawn")], budget=1).split()[1:4] == ["pending"] * 3


def test_panels_that_share_a_budget_have_it_in_their_sum():
    fields = {"panel": np.array(list("abbab"), object)}
    totals = tabulate_totals(build_call(cost=[50, 40, 30, 30, 10], fields=fields, **MONEY))
    assert totals[["awarded", "left"]].fillna(-1).to_numpy().tolist() == [
        [50, -1],
        [40, -1],
        [90, 10],
    ]


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["lottery", "rank"])
@pytest.mark.parametrize(
    ("unit", "over_budget"), [("proposals", "stop"), ("money", "stop"), ("money", "skip")]
)
@pytest.mark.parametrize("seed", range(4))
def test_simulated_calls_have_no_inversion_overspend_or_lost_award(seed, unit, over_budget, rule):
    rng = np.random.default_rng(seed)
    marks = simulate_call(40, 12, seed).marks
    # Rounded marks and the plain mean give ties.
    marks = Marks.from_indices(marks.proposal, marks.reviewer, (marks.value / 3).round())
    cost = rng.lognormal(5, 0.8, 40).round()
    budgets = {"a": 1200, "b": 700} if unit == "money" else {"a": 6, "b": 3}
    panel = np.array(["a", "b"] * 20, object)
    review = replace(build_review(marks), cost=cost, panel=panel, panel_budgets=budgets)
    options = RankingOptions(
        best="high",
        model=["learned", "mean"][seed % 2],
        budget_unit=unit,
        over_budget=over_budget,
        decision_rule=rule,
        lottery_seed=seed if seed else None,
    )
    ranking = Ranking(review, options)
    calculated = tabulate_funding(ranking)
    for _, rows in calculated.groupby("panel"):
        level = rows["decision"].map({"fund": 2, "lottery": 1, "pending": 1, "reject": 0})
        assert level[~rows["note"].str.startswith("costs more")].is_monotonic_decreasing

    def apply_withdrawals(indices):
        decisions = tuple(PanelDecision(index, "withdrawn") for index in sorted(indices))
        changed = Ranking(replace(review, decisions=decisions), options)
        vars(changed)["uncertainty"] = ranking.uncertainty  # Decisions do not change it.
        table = tabulate_funding(changed)
        assert table["decision"].equals(calculated["decision"])
        funded = table[table["outcome"] == "funded"]
        spent = funded.groupby("panel")["amount"].agg("sum" if unit == "money" else "size")
        assert all(spent.get(name, 0) <= budget for name, budget in budgets.items())
        assert table["reserve_order"].notna().equals(table["outcome"] == "reserve")
        return {int(name[1:]) for name in funded["proposal"]}

    withdrawn, previous = set(), apply_withdrawals([])
    for _ in range(8):
        withdrawn.add(int(rng.choice([*sorted(previous), rng.integers(40)])))
        funded = apply_withdrawals(withdrawn)
        assert funded >= previous - withdrawn
        previous = funded if over_budget == "stop" else previous - withdrawn
