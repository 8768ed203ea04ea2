"""The report of a review: the funding decision, the ranking and the checks on them."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from sejxl.core.errors import Problems
from sejxl.output.report import Chart, ColumnStyle, Report, Section
from sejxl.ranking import limits
from sejxl.ranking.numerics import explanation, funding, quality, results
from sejxl.ranking.numerics.awards import compute_awards
from sejxl.ranking.numerics.budget_allocation import OUTSIDE
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.numerics.uncertainty import MAX_STANDARD_ERROR
from sejxl.ranking.report import charts, findings, methods
from sejxl.ranking.report.sections import SECTIONS, build_styles
from sejxl.ranking.tables.reader import read_ranking
from sejxl.study.model import Study

Tables = dict[str, pd.DataFrame]
_DECISION_COLUMNS = ("rank", "proposal", "title", "outcome", "amount", "reserve_order", "score")
_EVIDENCE_COLUMNS = ("mean_mark", "p_funded", "decision", "draw_order", "cost")


def build_report(study: Study) -> Report:
    ranking = read_ranking(study)
    is_sampled = len(ranking.marks.proposals) <= limits.SAMPLED_PROPOSALS
    tables = _build_tables(ranking, is_sampled)
    answers = findings.describe_ranking(ranking, tables["rank"])
    if "funding" in tables:
        answers = findings.describe_awards(ranking, tables["funding"], tables["totals"])
    elif not ranking.has_budget:
        answers.append("No budget is set, so there is no funding decision.")
    sentences = [*answers, *findings.describe_call(ranking)]
    sentences += findings.compare_with_mean(ranking, tables["rank"])
    sentences += findings.describe_discussion(tables["discuss"])
    sentences.append(findings.describe_flags(tables["reviewers"]))
    chart_list = _build_charts(ranking, tables)
    if len(ranking.review.stages) > 1:
        before, after = quality.select_stages(ranking, None, None)
        stages = tables["stages"] = quality.tabulate_stages(before, after)
        tables["stage_reviewers"] = quality.tabulate_stage_reviewers(before, after)
        sentences.append(findings.describe_stage_change(before, after, stages))
        chart_list.append(charts.build_stage_chart(stages, before.stage_name, after.stage_name))

    sections = [_build_section(ranking, key, tables) for key in SECTIONS if key in tables]
    meaning = "The scores with their uncertainty, and how they differ from the plain mean."
    sections.insert(
        sum(key in tables for key in ("funding", "totals", "notes")),
        Section("ranking_charts", "Ranking charts", meaning, charts=chart_list),
    )
    return Report(
        sentences,
        methods.describe_methods(ranking, is_sampled),
        sections,
        _collect_problems(tables, is_sampled),
        _build_summary(ranking, tables),
        answers,
        methods.list_references(ranking),
    ).with_styles(_build_styles(ranking, tables))


def _build_tables(ranking: Ranking, is_sampled: bool) -> Tables:
    tables = {"rank": results.tabulate_ranks(ranking)}
    if is_sampled and ranking.has_budget:
        awards = compute_awards(ranking)
        tables["funding"] = funding.tabulate_funding(ranking, awards)
        tables["totals"] = funding.tabulate_totals(ranking, awards)
        notes = tables["funding"][["proposal", "outcome", "note", "reason"]]
        if (has_note := notes["note"] != "").any():
            tables["notes"] = notes[has_note].reset_index(drop=True)
    if is_sampled:
        tables["intervals"] = results.tabulate_intervals(ranking)
    tables["discuss"] = results.tabulate_discussion(ranking)
    tables["reviewers"] = quality.tabulate_reviewers(ranking)
    is_linear = ranking.options.model != "discrete"
    if is_linear and len(ranking.marks.value) <= limits.EXPLAINED_REVIEWS:
        tables["explanation"] = explanation.tabulate_contributions(ranking)
        if ranking.options.model != "mean":
            ranks = tables["rank"].filter(["proposal", "panel", "rank", "rank_by_mean"])
            tables["adjustments"] = ranks.merge(explanation.tabulate_adjustments(ranking))
    if is_sampled and (len(ranking.stage.criteria) > 1 or ranking.review.thresholds):
        tables["criteria"] = results.tabulate_criteria(ranking)
    if "group" in tables["rank"]:
        tables["groups"] = quality.tabulate_groups(ranking)
    return tables


def _build_section(ranking: Ranking, key: str, tables: Tables) -> Section:
    table = tables[key]
    section = replace(SECTIONS[key], table=table)

    def select_filled(*names: str) -> list[str]:
        return [x for x in names if x in table and (table[x].notna() & table[x].ne("")).any()]

    has_panels = len(ranking.panels[1]) > 1
    if key == "funding":
        remarks = [": ".join(filter(None, x)) for x in table[["note", "reason"]].to_numpy(object)]
        last_columns = ["remarks"] * ("notes" in tables)
        return replace(
            section,
            captions={"remarks": remarks},
            sheet_columns=[
                *select_filled("panel", *_DECISION_COLUMNS, *_EVIDENCE_COLUMNS),
                *last_columns,
            ],
            word_columns=select_filled(*_DECISION_COLUMNS, "p_funded"),
            group_by="panel" * has_panels,
        )
    if key == "rank" and "funding" not in tables:
        columns = select_filled(*dict.fromkeys(["panel", "rank", "proposal", "title", *table]))
        return replace(section, sheet_columns=columns, part="answer", group_by="panel" * has_panels)
    if key in ("rank", "intervals"):
        # The first table has the titles.
        columns = select_filled(*table.columns.drop("title", errors="ignore"))
        if key == "rank":
            return replace(section, sheet_columns=columns, part="workbook")
        columns = [name for name in columns if name != "note"]
        return replace(section, sheet_columns=columns)
    if key == "notes":
        return replace(section, sheet_columns=select_filled(*table))
    if key == "discuss":
        columns = select_filled(*table.columns.drop("title", errors="ignore"))
        word_columns = [x for x in columns if not x.startswith("outcome")]
        styles = {"outcome": ColumnStyle("Outcome by score")}
        return replace(section, sheet_columns=columns, word_columns=word_columns, styles=styles)
    return section


def _build_styles(ranking: Ranking, tables: Tables) -> dict[str, ColumnStyle]:
    """Marks get three significant digits of their spread; whole amounts get no decimals."""
    decimals = min(max(2 - math.floor(math.log10(ranking.marks.spread or 1) + 0.5), 0), 12)
    amounts = tables["funding"]["amount"].fillna(0) if "funding" in tables else 0
    has_cents = np.any(amounts % 1) or (ranking.budgets % 1).any()
    return build_styles(f"{0:.{decimals}f}", "#,##0.00" if has_cents else "#,##0")


def _build_charts(ranking: Ranking, tables: Tables) -> list[Chart]:
    chart_list = []
    if len(ranking.entrants):
        within = None
        if (intervals := tables.get("funding", tables.get("intervals"))) is not None:
            if ranking.has_budget:
                coverage = ranking.allocation.compute_coverage(ranking.pool_rank)
                within = pd.Series(coverage != OUTSIDE, ranking.entrant_names)
            chart_list += charts.build_score_charts(intervals, len(ranking.budgets) > 1, within)
        discussed = tables["discuss"]["proposal"]
        chart_list.append(charts.build_mean_comparison_chart(tables["rank"], discussed))
    return [*chart_list, charts.build_reviewer_chart(tables["reviewers"])]


def _collect_problems(tables: Tables, is_sampled: bool) -> Problems:
    problems = Problems()
    error = tables["funding"]["p_funded_se"].max() if "funding" in tables else 0
    if error > MAX_STANDARD_ERROR:
        message = f"The sampler converged slowly: p_funded has standard errors up to {error:.3f}."
        problems.add_warning("Funding", message)
    if not is_sampled:
        limit = f"{limits.SAMPLED_PROPOSALS:,} proposals"
        problems.add_warning("Marks", f"Above {limit} there are no intervals and no decisions.")
    return problems


def _build_summary(ranking: Ranking, tables: Tables) -> dict[str, str | float | None]:
    summary: dict[str, str | float | None] = {
        "proposals": len(ranking.review.proposals),
        "reviewers": len(ranking.marks.reviewers),
        "reviews": len(ranking.marks.value),
        "model": ranking.options.model,
        "flagged": int((tables["reviewers"]["flag"] != "").sum()),
    }
    if "funding" in tables:
        decision = tables["funding"]["decision"]
        summary |= {name: int((decision == name).sum()) for name in ("fund", "lottery")}
        summary["coincidence"] = results.compute_coincidence(ranking)
        summary["funded"] = int((tables["funding"]["outcome"] == "funded").sum())
    return summary
