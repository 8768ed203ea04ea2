import io

import numpy as np
import openpyxl
import pytest

import sejxl
from sejxl.ranking.template.builder import build_template
from sejxl.workflow.analyse import analyse_study
from sejxl.workflow.results import build_results_workbook

EXAMPLE = build_template(with_example=True).tables


def split_report(report):
    tables = {section.key: section.table for section in report.sections}
    return " ".join(report.findings), tables, [x for part in report.sections for x in part.charts]


def test_the_examples_findings_tables_and_charts_agree():
    study = sejxl.from_tables(EXAMPLE, lottery_seed=5)
    findings, tables, charts = split_report(analyse_study(study))
    funding = tables["funding"]
    assert funding.equals(sejxl.funding(study))
    winner = funding["proposal"][funding["drawn"].fillna(False)].item()
    for expected in (
        "8 reviewers gave 79 reviews of 20 proposals at the stage after",
        "Ineligible: 2 proposals (P05 and P13)",
        f"Funded: P01, P09, P06, P12, P03 and {winner}.",
        f"The draw chose {winner}. The lottery was drawn with the seed 5.",
        "the scores keep 83% there",
        "Reviewer C (harsh) and Reviewer F (erratic)",
    ):
        assert expected in findings
    *decided, line = charts[0].series
    assert np.nansum([series.y for series in decided], axis=0).tolist() == list(funding.score[:18])
    assert funding["score"][5] > line.y[0] > funding["score"][6]


@pytest.mark.parametrize(
    ("name", "best", "unconnected"), [("snsf_mint", "high", True), ("aibs", "low", False)]
)
@pytest.mark.slow
def test_real_csv_files_without_a_budget(reference_data, name, best, unconnected):
    report = analyse_study(sejxl.read(reference_data / "ranking" / f"{name}.csv", best=best))
    findings, tables, _ = split_report(report)
    assert "No budget is set" in findings
    assert tables["intervals"]["proposal"].equals(tables["rank"]["proposal"])
    assert ("groups" in tables) == unconnected
    assert any("share no reviewer" in problem.text for problem in report.problems) == unconnected


TWO_PROPOSALS = [["proposal", "reviewer", "mark", "panel", "cost"], ["=1+1", "@x", 3, "a", 5]]
TWO_PROPOSALS += [["=1+1", "-2", 4, "a", 5], ["P2", "@x", 5, "b", 9]]


@pytest.mark.parametrize(
    ("tables", "settings", "expected"),
    [
        ({"marks": TWO_PROPOSALS[:2]}, {"budget": 1}, "1 reviewer gave 1 review of 1 proposal"),
        ({"marks": TWO_PROPOSALS}, {"budget": 0, "model": "mean"}, "0 of 2 proposals are funded"),
        ({"marks": TWO_PROPOSALS}, {"budget": 6, "budget_unit": "money"}, "1 is left unspent"),
        (
            {"marks": TWO_PROPOSALS, "panels": [["panel", "budget"], ["a", 1], ["b", 0]]},
            {},
            "Funded: =1+1.",
        ),
        (
            {"marks": TWO_PROPOSALS, "criteria": [["criterion", "threshold"], ["overall", 9]]},
            {},
            "Ineligible",
        ),
        (
            {"marks": [["proposal", "A", "B"], [1, 3, 3], [2, 3, 3]]},
            {"budget": 1},
            "100% of the budget goes by lot",
        ),
    ],
)
@pytest.mark.slow
def test_degenerate_calls_give_a_whole_workbook_without_formulas(tables, settings, expected):
    study = sejxl.from_tables(tables, best="high", **settings)
    report = analyse_study(study)
    assert expected in split_report(report)[0]
    assert "nan" not in " ".join(report.findings + report.methods).split()
    book = openpyxl.load_workbook(io.BytesIO(build_results_workbook(study, report)))
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {"s", "n", "b"}


def test_a_call_too_large_for_intervals_is_still_ranked(monkeypatch):
    monkeypatch.setattr("sejxl.ranking.limits.SAMPLED_PROPOSALS", 10)
    report = analyse_study(sejxl.from_tables(EXAMPLE))
    assert {"rank", "funding", "intervals"} & set(split_report(report)[1]) == {"rank"}
    assert "no intervals and no decisions" in report.problems[-1].text


def test_findings_name_every_winner_and_what_is_left_by_panel():
    marks = [["proposal", "reviewer", "mark", "panel", "cost"]]
    marks += [[f"P{p}", r, 50 - p, "ab"[p % 2], 10] for p in range(30) for r in "AB"]
    tables = {
        "marks": marks,
        "panels": [["panel", "budget"], ["a", 125], ["b", 20]],
        "decisions": [["proposal", "decision", "reason"], ["P1", "reject", "Funded elsewhere"]],
    }
    settings = {"best": "high", "budget_unit": "money", "decision_rule": "rank", "model": "mean"}
    report = analyse_study(sejxl.from_tables(tables, **settings))
    _, first, second, decisions = report.answers
    winners = ", ".join(f"P{p}" for p in range(0, 22, 2))
    assert first.endswith(f"Of a budget of 125, 5 is left unspent. Funded: {winners} and P22.")
    assert second.endswith("nothing is left. Funded: P3 and P5.")
    assert decisions.endswith("P1 (rejected). Funded from the reserve list: P5.")
    sheet = report.sections[0]
    assert sheet.sheet_columns[:5] == ["panel", "rank", "proposal", "outcome", "amount"]
    assert "rejected in Decisions: Funded elsewhere" in sheet.captions["remarks"]


def test_the_funding_line_chart_has_the_whole_lottery_and_both_sides():
    marks = [["proposal", "A", "B"]]
    marks += [[p, *[9 if p < 10 else 5 if p < 44 else 1] * 2] for p in range(70)]
    settings = {"best": "high", "budget": 15, "lottery_seed": 1, "model": "mean"}
    chart = split_report(analyse_study(sejxl.from_tables({"marks": marks}, **settings)))[2][1]
    counts = {series.name: np.isfinite(series.y).sum() for series in chart.series}
    assert (counts["Won the lottery"], counts["Lost the lottery"]) == (5, 29)
    assert min(counts["Funded"], counts["Not funded"]) >= 2
