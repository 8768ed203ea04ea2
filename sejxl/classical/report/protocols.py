"""The report's sections on pools, means, agreement, groups, branches and rounds."""

from collections.abc import Sequence

from sejxl.classical.functions import protocols, sentences
from sejxl.classical.numerics.holdout import run_holdout
from sejxl.classical.numerics.model import Model
from sejxl.classical.numerics.panel import Panel
from sejxl.classical.numerics.subsets import MAX_OPERATIONS, REPORT_LIMIT_DIVISOR
from sejxl.core.errors import InputError, LimitError, Problem
from sejxl.output.report import ColumnStyle, Report, Section

_STYLES = {
    "coverage": ColumnStyle(number_format="0%"),
    "relative_loss": ColumnStyle(number_format="0.00"),
    "agreement": ColumnStyle(number_format="0.00"),
    "shift": ColumnStyle(number_format="0%"),
    "sd": ColumnStyle(heading="Standard deviation"),
    "mean_panel_tails": ColumnStyle(heading="Mean with tails = panel"),
    "mean_weighted_tails": ColumnStyle(heading="Mean with tails = weighted"),
}


def build_protocol_report(model: Model, rounds: Sequence[tuple[int, Panel]] = ()) -> Report:
    """Return each of these sections that applies to the study."""
    report = _report_means(model)
    if any(model.panel.branches):
        report.extend(_report_branches(model))
    if any(model.panel.groups):
        meaning = "Each group of experts pooled on its own, beside the whole panel."
        table = protocols.tabulate_groups(model)
        report.sections.append(Section("expert_groups", "Groups of experts", meaning, table))
    if len(rounds) > 1:
        report.extend(_report_rounds(model, rounds))
    report.extend(_report_agreement(model))
    if model.sample_size:
        report.extend(_report_holdout(model))
    return report.with_styles(_STYLES)


def _report_means(model: Model) -> Report:
    table = protocols.tabulate_means(model)
    meaning = (
        "The mean and standard deviation of each pooled distribution. Both depend on the tails "
        "beyond the outer quantiles, which no expert stated."
    )
    findings = sentences.describe_tail_effect(model, table[~model.panel.seeds])
    if table["mean_panel_tails"].notna().any():
        meaning += " Where the setting tails changes a mean by more than a tenth, both are given."
        columns = table.columns.tolist()
    else:
        columns = ["item", "mean", "sd"]
    section = Section("means", "Means", meaning, table, sheet_columns=columns, part="appendix")
    return Report(findings=findings, sections=[section])


def _report_branches(model: Model) -> Report:
    meaning = (
        "The branches of a node must sum to its total, which separately pooled answers do not. "
        "The rescaled columns describe draws that do."
    )
    table = protocols.tabulate_branches(model)
    return Report(
        methods=[
            f"Each of {protocols.BRANCH_DRAWS:,} independent draws of a node's branches was "
            f"rescaled to sum to the node's total (random seed {model.options.random_seed})."
        ],
        sections=[Section("branches", "Branches", meaning, table, part="answer")],
    )


def _report_rounds(model: Model, rounds: Sequence[tuple[int, Panel]]) -> Report:
    table = protocols.tabulate_rounds(rounds, model.options)
    sentence = sentences.describe_rounds(table)
    meaning = (
        "Each target's pool after each round. The shift is the change in its median, as a share "
        f"of the previous round's outer interval. {sentence}"
    )
    scoring = " Scores come from the first answers to the seeds." if model.sample_size else ""
    return Report(
        findings=[sentence],
        methods=[
            f"There were {len(rounds)} rounds; the latest answer to a target counts.{scoring}"
        ],
        sections=[Section("rounds", "Rounds", meaning, table)],
    )


def _report_agreement(model: Model) -> Report:
    table = protocols.tabulate_agreement(model)
    if table["agreement"].isna().all():
        return Report()
    meaning = (
        "The mean overlap of two experts' outer intervals. It is near 1 if they are the same, and "
        f"negative if they are apart. {sentences.describe_agreement(model, table)}"
    )
    return Report(sections=[Section("agreement", "Agreement", meaning, table, part="appendix")])


def _report_holdout(model: Model) -> Report:
    try:
        holdout = run_holdout(model, MAX_OPERATIONS // REPORT_LIMIT_DIVISOR)
    except InputError as error:
        return Report(findings=[f"The held-out comparison of pools does not apply. {error}"])
    except LimitError as error:
        message = (
            f"The held-out comparison of pools is left out, as too large for a report. {error} "
            "SEJ_HOLDOUT has a higher limit."
        )
        return Report(findings=[message], problems=[Problem("warning", "", message)])
    sentence = sentences.describe_holdout(model, holdout)
    meaning = (
        "Each seed predicted from the others. Coverage should be near "
        f"{holdout.nominal_coverage:.0%}, and a relative loss below 1 is better than equal "
        f"weights. {sentence}"
    )
    summary: dict[str, str | float | int | None] = {}
    if model.options.method in holdout.methods:
        index = holdout.methods.index(model.options.method)
        summary["holdout_coverage"] = float(holdout.coverage[index])
        summary["holdout_relative_loss"] = float(holdout.relative_loss[index])
    return Report(
        findings=[sentence],
        methods=[
            "To compare the pools, each seed was predicted with weights fitted on the other seeds, "
            "and with a range taken without its realisation. The predictions were scored by their "
            "quantile loss, relative to equal weights."
        ],
        sections=[
            Section("holdout", "Pools compared", meaning, protocols.tabulate_holdout(holdout))
        ],
        summary=summary,
    )
