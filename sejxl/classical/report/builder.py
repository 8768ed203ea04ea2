"""The report on an elicitation: the targets, the experts' scores, then their validation."""

from dataclasses import replace

from sejxl.classical.functions import sentences
from sejxl.classical.functions.decision_maker import (
    tabulate_comparison,
    tabulate_quantiles,
    tabulate_scores,
    tabulate_weights,
)
from sejxl.classical.functions.distributions import tabulate_fits
from sejxl.classical.functions.validation import tabulate_diagnostics
from sejxl.classical.numerics.model import Model
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.report import charts, styles
from sejxl.classical.report.protocols import build_protocol_report
from sejxl.classical.report.targets import build_target_report, choose_item_formats
from sejxl.classical.report.validation import build_validation_report
from sejxl.classical.tables.reader import Elicitation, read_elicitation, tabulate_four_step
from sejxl.core.formatting import format_count
from sejxl.output.report import Report, Section
from sejxl.study.model import Study

# With more sentences on targets, they follow the other findings instead of preceding them.
_MAX_LEADING_TARGETS = 10
_PARTS = ("answer", "evidence", "appendix", "workbook")


def build_report(study: Study) -> Report:
    elicitation = study.read_validated(read_elicitation)
    model = Model(elicitation.panel, study.get_options(ClassicalOptions))
    method = model.options.method
    model.require_method(method)
    formats = choose_item_formats(model, elicitation)
    report = Report(
        findings=[_describe_size(model)],
        methods=[sentences.describe_methods(model)],
        summary=_build_summary(model),
        answers=[_describe_size(model)],
        references=[styles.METHOD_REFERENCES.get(method, styles.LINEAR_POOL)],
    )
    targets = build_target_report(model, elicitation, formats)
    evidence = _report_scores(model) if model.sample_size else _report_fixed_weights(model)
    evidence.extend(build_validation_report(model))
    evidence.sections.append(_build_quantile_section(model, elicitation))
    evidence.extend(build_protocol_report(model, elicitation.rounds))
    evidence.sections += _build_optional_sections(model, elicitation)
    is_leading = len(targets.findings) <= _MAX_LEADING_TARGETS
    for part in (targets, evidence) if is_leading else (evidence, targets):
        report.extend(part)
    chart_sections = charts.build_chart_sections(model, elicitation)
    sections = sorted(
        [*report.sections, *chart_sections],
        key=lambda x: (x.key != "targets", _PARTS.index(x.part)),
    )
    report.sections = [
        _apply_item_formats(x, dict(zip(model.panel.items, formats, strict=True))) for x in sections
    ]
    return report.with_styles(styles.STYLES)


def _apply_item_formats(section: Section, formats: dict[str, str]) -> Section:
    """Give the rows of a table by item their items' number formats."""
    if section.table is None or "item" not in section.table.columns[:2] or section.row_formats:
        return section
    return replace(section, row_formats=[formats.get(item, "") for item in section.table["item"]])


def _report_scores(model: Model) -> Report:
    comparison = tabulate_comparison(model)
    findings = scores, weights, decision_maker = [
        sentences.describe_scores(model),
        sentences.describe_weights(model),
        sentences.describe_comparison(model),
    ]
    by_item = model.get_weights(model.options.method).by_item
    sections = [
        Section(
            "scores",
            "Scores",
            "Calibration is the p-value of the realisations under an expert's quantiles; "
            "information says how concentrated the quantiles are; the combined score is their "
            f"product. {scores}",
            tabulate_scores(model),
            [charts.build_score_chart(model, comparison)],
        ),
        Section(
            "weights",
            "Weights",
            weights,
            tabulate_weights(model),
            [charts.build_weight_chart(model)],
            ids_from=4 if by_item else None,
            word_columns=["expert", "combined", "weight"],
        ),
        Section(
            "compare",
            "Decision makers",
            "Each way of weighting gives a pool, called a decision maker, which is scored here "
            f"like an expert. {decision_maker}",
            comparison,
        ),
    ]
    return Report(findings, sections=sections, answers=[weights], references=[styles.COOKE])


def _report_fixed_weights(model: Model) -> Report:
    """Without seeds there are no scores, and only the analyst's weights need a table."""
    sentence = sentences.describe_weights(model)
    report = Report([sentence], answers=[sentence])
    report.data_tables = {
        "scores": tabulate_scores(model),
        "weights": tabulate_weights(model),
        "compare": tabulate_comparison(model),
        "diagnose": tabulate_diagnostics(model),
    }
    if model.options.method == "user":
        table, columns = tabulate_weights(model), ["expert", "weight"]
        report.sections.append(
            Section("weights", "Weights", sentence, table, sheet_columns=columns)
        )
    return report


def _build_quantile_section(model: Model, elicitation: Elicitation) -> Section:
    table = tabulate_quantiles(model)
    captions = {"unit": elicitation.units, "question": elicitation.questions}
    captions = {name: texts for name, texts in captions.items() if any(texts)}
    realisations = {"realisation": model.panel.realisations.tolist()} if model.sample_size else {}
    return Section(
        "quantiles",
        "Quantiles",
        sentences.describe_quantiles(model),
        table,
        captions={**realisations, **captions},
        part="appendix",
    )


def _build_optional_sections(model: Model, elicitation: Elicitation) -> list[Section]:
    sections = []
    if not model.panel.seeds.all() and len(model.panel.levels) > 1:
        meaning = (
            "The named distribution that best fits each item's pooled quantiles. Its formula, "
            "typed into a cell after =, gives one random draw for a Monte Carlo model."
        )
        table = tabulate_fits(model)
        sections.append(
            Section(
                "distribution",
                "Fitted distributions",
                meaning,
                table,
                word_columns=["item", "family", "formula"],
                row_formats=[""] * len(table),
                part="appendix",
            )
        )
    if elicitation.four_step is not None:
        meaning = "Each four-step answer as it was given, and the quantiles that it was scaled to."
        table = tabulate_four_step(elicitation)
        sections.append(Section("four_step", "Four-step answers", meaning, table, part="appendix"))
    return sections


def _describe_size(model: Model) -> str:
    panel = model.panel
    seed_count = int(panel.seeds.sum())
    counts = [
        f"{format_count(seed_count, 'seed')} (questions whose true value is known)"
        * bool(seed_count),
        format_count(len(panel.items) - seed_count, "target") * (seed_count < len(panel.items)),
    ]
    items = " and ".join(filter(None, counts))
    return f"{format_count(len(panel.experts), 'expert')} assessed {items}."


def _build_summary(model: Model) -> dict[str, str | float | int | None]:
    panel, method = model.panel, model.options.method
    method_scores = model.score_methods((method, "equal"))
    return {
        "field": model.options.field,
        "experts": len(panel.experts),
        "seeds": int(panel.seeds.sum()),
        "targets": int((~panel.seeds).sum()),
        "quantiles": len(panel.levels),
        "method": method,
        "cutoff": float(model.get_weighting(method).cutoff[0]),
        "calibration": float(method_scores.calibration[0]),
        "information": float(method_scores.information[0]),
        "combined": float(method_scores.combined[0]),
        "equal_weights_combined": float(method_scores.combined[1]),
    }
