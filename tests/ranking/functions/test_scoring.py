import pandas as pd
import pytest

import sejxl
from sejxl.core.cache import CacheStore, use_cache
from sejxl.hosts import cells
from sejxl.ranking.functions import scoring
from sejxl.ranking.template.builder import build_template
from sejxl.study.declaration import collect_functions

EXAMPLE = build_template(with_example=True).tables
COLUMNS = {
    "SEJ_RANK": "rank proposal score mean_mark reviews",
    "SEJ_REVIEWERS": "reviewer marks bias sd flag",
    "SEJ_FUNDING": "proposal score score_low score_high rank_low rank_high p_funded decision drawn",
}
MARKS = [["proposal", "A", "B"], ["P1", 1, 2], ["P2", 4, 4], ["P3", 5, 6]]


@pytest.mark.parametrize("function", COLUMNS)
def test_the_columns_that_workbooks_rely_on(function):
    header = sejxl.call(function, MARKS, [["best", "low"], ["budget", 1]])[0]
    assert " ".join(header).startswith(COLUMNS[function])


def test_settings_may_be_one_word_and_an_argument_comes_first():
    assert [row[1] for row in sejxl.call("SEJ_RANK", MARKS, "Low")[1:]] == ["P1", "P2", "P3"]
    rows = sejxl.call("SEJ_RANK", MARKS, [["best", "high"], ["model", "paper"]], "mean")
    assert [row[:3] for row in rows[1:]] == [[1, "P3", 5.5], [2, "P2", 4], [3, "P1", 1.5]]
    assert sejxl.call("SEJ_FUNDING", MARKS, "high", 3)[3][7] == "fund"


def test_a_file_can_be_read_before_best_is_known(tmp_path):
    (tmp_path / "call.csv").write_text("Proposal;A;B\nP1;1,5;2\nP2;4;COI\n")
    study = sejxl.read(tmp_path / "call.csv")
    assert sejxl.rank(study, best="high")["mean_mark"].tolist() == [4, 1.75]
    assert "set best to high or low" in sejxl.check(study)["problem"][0]


def test_the_lottery_is_drawn_only_with_a_seed_and_fills_the_budget():
    study = sejxl.from_tables(EXAMPLE)
    undrawn, drawn = sejxl.funding(study), sejxl.funding(study, lottery_seed=11)
    assert undrawn["drawn"].isna().all()
    assert drawn["decision"].equals(undrawn["decision"])
    assert (drawn["drawn"].notna() == (drawn["decision"] == "lottery")).all()
    assert (drawn["decision"] == "fund").sum() + drawn["drawn"].sum() == 6


def test_a_budget_in_money_is_never_overspent():
    study = sejxl.from_tables(EXAMPLE, budget=1_500_000, budget_unit="money", lottery_seed=3)
    table = sejxl.funding(study)
    paid = (table["decision"] == "fund") | table["drawn"].fillna(False)
    remaining = 1_500_000 - table["cost"][paid].sum()
    assert 0 <= remaining < table["cost"][(table["decision"] == "lottery") & ~paid].min()


@pytest.mark.slow
def test_the_swiss_panels_with_their_real_budgets(reference_data):
    marks = pd.read_csv(reference_data / "ranking" / "snsf_mint.csv")
    marks["panel"] = marks["proposal"].str[:2]
    budgets = pd.DataFrame({"panel": ["s1", "s2", "s3", "s4"], "budget": [30, 31, 28, 25]})
    study = sejxl.from_tables({"marks": marks, "panels": budgets}, best="high", lottery_seed=1)
    table = sejxl.funding(study)
    table["paid"] = (table["decision"] == "fund") | table["drawn"].fillna(False)
    sums = table.groupby("panel")[["paid", "p_funded"]].sum()
    assert sums["paid"].tolist() == [30, 31, 28, 25]
    assert sums["p_funded"].tolist() == pytest.approx([30, 31, 28, 25], abs=0.1)
    means = table.set_index("proposal")["mean_mark"].sort_index()
    assert means.tolist() == pytest.approx(marks.groupby("proposal")["mark"].mean().tolist())


def test_a_dataframe_or_a_path_replaces_a_study(tmp_path):
    frame = pd.DataFrame(MARKS[1:], columns=MARKS[0])
    frame.to_csv(tmp_path / "call.csv", index=False)
    for source in frame, tmp_path / "call.csv":
        assert sejxl.rank(source, best="high")["proposal"].tolist() == ["P3", "P2", "P1"]


@pytest.mark.slow
def test_every_function_on_marks_takes_conflicts_last():
    conflicts = [["proposal", "reviewer"], ["P3", "B"]]
    without = [*MARKS[:3], ["P3", 5, "COI"]]
    settings = [["best", "high"], ["budget", 1]]
    for function in collect_functions(scoring):
        blanks = [None] * (len(function.arguments) - 3)
        expected = sejxl.call(function.name, without, settings)
        assert isinstance(expected, list)
        assert sejxl.call(function.name, MARKS, settings, *blanks, conflicts) == expected


def test_check_reports_a_decision_that_overspends():
    decisions = [["proposal", "decision", "reason"], ["P1", "fund", "Strategic"]]
    study = sejxl.from_tables({"marks": MARKS, "decisions": decisions}, best="high", budget=1)
    assert "exceeds the budget by 1 award" in sejxl.check(study)["problem"][0]


@pytest.mark.slow
def test_formulas_that_share_a_cache_give_the_same_results():
    changed = [*MARKS[:3], ["P3", 2, 3]]
    calls = [
        ("SEJ_FUNDING", MARKS, "high", 1),
        ("SEJ_FUNDING", MARKS, "high", 2),
        ("SEJ_FUNDING", MARKS, "low", 2),
        ("SEJ_RANK", changed, "low"),
        ("SEJ_RANK", changed, "low", "mean"),
    ]
    with use_cache(CacheStore()):
        cached = [sejxl.call(*arguments) for arguments in calls]
    assert cached == [sejxl.call(*arguments) for arguments in calls]


@pytest.mark.slow
def test_a_hosts_formulas_follow_an_edit_of_each_table():
    tables = {
        "Marks": [
            ["proposal", "reviewer", "Science", "Impact", "Team"],
            *([f"P{p}", f"R{r}", p + r % 2, 7 - p, p % 3 + r] for p in range(5) for r in range(3)),
        ],
        "Criteria": [["criterion", "weight"], ["Science", 3], ["Impact", 1], ["Team", 0]],
        "Settings": [["best", "high"], ["budget", 2], ["model", "mean"]],
    }
    edits = [
        {},
        {"Criteria": [["criterion", "weight"], ["Team", 3], ["Impact", 1], ["Science", 0]]},
        {"Settings": [["best", "low"], ["budget", 2], ["model", "mean"]]},
        {"Proposals": [["proposal", "eligible"], *([f"P{p}", bool(p != 3)] for p in range(5))]},
        {"Decisions": [["proposal", "decision"], ["P0", "withdrawn"]]},
        {"Conflicts": [["proposal", "reviewer"], ["P1", "R0"]]},
        {"Marks": tables["Marks"][:-1]},
    ]
    cells.clear_caches()
    previous = None
    for edit in edits:
        tables |= edit
        results = []
        for function in collect_functions(scoring):
            values = [tables.get(argument.table) for argument in function.arguments]
            ranges = [
                rows and {"rows": rows, "sheet": argument.table, "top": 0, "left": 0}
                for rows, argument in zip(values, function.arguments, strict=True)
            ]
            results.append(cells.calculate_formula(function.name, ranges))
            assert isinstance(results[-1], list), results[-1]
            assert results[-1] == sejxl.call(function.name, *values), (function.name, edit)
        assert results != previous
        previous = results


def test_awards_have_fixed_columns():
    assert sejxl.call("SEJ_AWARDS", MARKS, "high", 3)[:2] == [
        ["rank", "proposal", "title", "outcome", "amount", "reserve_order", "note", "panel"],
        [1, "P3", "", "funded", "", "", "", ""],
    ]
