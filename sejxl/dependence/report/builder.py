"""The report of a dependence study: findings, methods, tables and charts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sejxl.core.errors import LimitError, Problem
from sejxl.core.formatting import format_count, format_list
from sejxl.dependence.functions.comparison import arc_errors, method_test
from sejxl.dependence.functions.dcalibration import bootstrap, dcalibration, dcompare
from sejxl.dependence.functions.networks import tabulate_bounds, tabulate_matrices, tabulate_matrix
from sejxl.dependence.numerics.bootstrap import SIGNIFICANCE_LEVEL
from sejxl.dependence.numerics.matrix import Correlations
from sejxl.dependence.numerics.panel import MatrixPanel
from sejxl.dependence.numerics.pooling import Weighting, compute_divergence, to_d_calibration
from sejxl.dependence.options import DependenceOptions
from sejxl.dependence.report import labels
from sejxl.dependence.tables.arcs import Questionnaire
from sejxl.dependence.tables.reader import read_dependence
from sejxl.output.report import Chart, NetworkDiagram, Report, Section, Series
from sejxl.study.model import Study

_MAX_LABEL_COUNT = 20
_MAX_APPENDIX_CELLS = 1_000
_COLOUR_LEGEND = "Blue is positive and orange negative."


def build_report(study: Study) -> Report:
    dependence, options = (
        study.read_validated(read_dependence),
        study.get_options(DependenceOptions),
    )
    panel, networks, report = dependence.panel, dependence.questionnaires, Report()
    model = "target" if "target" in panel.models else "seed"
    expert_count, method = len(panel.experts), panel.get_effective_method(options)
    weighting = panel.compute_weighting(model, method, options.cutoff)
    pooled = panel.pool_model(model, weighting)

    used_methods = {arc.method for network in networks for arc in network.arcs}
    method_names = [text for name, text in labels.QUESTION_NAMES.items() if name in used_methods]
    if len(networks) < sum(len(matrices.experts) for matrices in panel.models.values()):
        method_names.append("whole matrices")
    report.methods.append(
        f"Dependence was elicited from {format_count(expert_count, 'expert')} as "
        f"{format_list(method_names)}, and expressed as rank correlation matrices under the "
        "normal copula."
    )
    report.references += [labels.EXCEEDANCE_REFERENCE] * ("cpe" in used_methods)
    report.summary = {"dependence_experts": expert_count, "variables": len(pooled.variables)}
    report.findings.append(_describe_strongest_pair(pooled, model, expert_count))
    if expert_count > 1:
        report.findings.append(
            _describe_weights(panel.get_matrices(model).experts, weighting, method)
        )
        weights = labels.WEIGHTING_NAMES[method]
        report.methods[0] += (
            f" The matrices were pooled with {weights}, as a weighted mean of the correlations "
            "of the underlying normal variables."
        )
        description = f"The rank correlations of the {model} model, pooled with {weights}."
        report.sections.append(
            _build_heat_map("pool_correlation", "Pooled matrix", description, pooled)
        )
    report.answers = list(report.findings)
    if panel.can_be_scored:
        _add_scores(report, study, panel, method)
        _add_bootstrap(report, study)
        if any(network.model == "seed" for network in networks):
            _add_method_test(report, study)
    by_expert = {name: _build_expert_matrices(panel, name) for name in panel.models}
    report.sections += by_expert.values()
    if networks:
        description = (
            "The range that each answer had to lie in, given the earlier ones, and the conditional "
            "and plain rank correlations that it implies."
        )
        table = tabulate_bounds(networks)
        columns = [*table.columns[6:], *table.columns[:6]]
        report.sections.append(
            Section("bounds", "Bounds", description, table, sheet_columns=columns, part="workbook")
        )

    main = report.sections[0] if expert_count > 1 else by_expert[model]
    answer = replace(main, part="answer", diagrams=_build_diagrams(networks, model, pooled))
    report.sections = [answer if section is main else section for section in report.sections]
    return report.with_styles(labels.STYLES)


def _build_diagrams(
    networks: Sequence[Questionnaire], model: str, matrix: Correlations
) -> list[NetworkDiagram]:
    """Draw the graph that most experts used, with the rank correlations of `matrix`."""
    indices = {name.casefold(): index for index, name in enumerate(matrix.variables)}
    graphs = Counter(
        tuple(
            sorted(
                (indices[arc.parent.casefold()], indices[arc.child.casefold()]) for arc in x.arcs
            )
        )
        for x in networks
        if x.model == model and x.arcs
    )
    qualifier = ", as the largest number of experts drew it" if len(graphs) > 1 else ""
    return [
        NetworkDiagram(
            f"The {model} model{qualifier}, with the rank correlation along each arc",
            matrix.variables,
            [
                (matrix.variables[i], matrix.variables[j], float(matrix.rank[i, j]))
                for i, j in graph
            ],
        )
        for graph, _ in graphs.most_common(1)
    ]


def _build_heat_map(key: str, title: str, description: str, matrix: Correlations) -> Section:
    table = tabulate_matrix(matrix)
    return Section(key, title, f"{description} {_COLOUR_LEGEND}", table, heat_map=True, ids_from=1)


def _build_expert_matrices(panel: MatrixPanel, model: str) -> Section:
    experts, variables, ranks = panel.get_matrices(model)
    matrices = [Correlations(variables, rank) for rank in ranks]
    key = "target_correlation" if model == "target" and "seed" in panel.models else "correlation"
    if len(panel.models) == len(experts) == 1:
        return _build_heat_map(key, "Correlation", "The rank correlations.", matrices[0])
    table = tabulate_matrices([(expert, model) for expert in experts], matrices)
    description = f"Each expert's rank correlations for the {model} model. {_COLOUR_LEGEND}"
    return Section(
        key,
        f"{model.capitalize()} matrices",
        description,
        table,
        heat_map=True,
        ids_from=3,
        part="appendix" if ranks.size <= _MAX_APPENDIX_CELLS else "workbook",
    )


def _describe_strongest_pair(matrix: Correlations, model: str, experts: int) -> str:
    prefix = f"In the pooled {model} model" if experts > 1 else "In the elicited matrix"
    magnitudes = np.abs(np.triu(matrix.rank, 1))
    if magnitudes.max() < 0.005:
        return f"{prefix}, the variables are uncorrelated."
    first, second = np.unravel_index(magnitudes.argmax(), magnitudes.shape)
    return (
        f"{prefix}, the strongest dependence is between {matrix.variables[first]} and "
        f"{matrix.variables[second]}, with a rank correlation of {matrix.rank[first, second]:.2f}."
    )


def _describe_weights(experts: tuple[str, ...], weighting: Weighting, method: str) -> str:
    weights = weighting.weights
    if method == "equal":
        return f"The pooled matrix weighs {format_count(len(experts), 'expert')} equally."
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    shares = format_list((f"{experts[index]} ({weights[index]:.0%})" for index in order), 6)
    panel_size = format_count(len(experts), "expert")
    return f"The pooled matrix rests on {len(order)} of {panel_size}: {shares}."


def _add_scores(report: Report, study: Study, panel: MatrixPanel, method: str) -> None:
    scores, methods, reference = dcalibration(study), dcompare(study), panel.require_reference()
    weighting = panel.compute_weighting("seed", method, study.get_options(DependenceOptions).cutoff)
    pooled = panel.pool_model("seed", weighting)
    score = float(to_d_calibration(compute_divergence(reference.rank, pooled.rank)))
    best, equal = scores.iloc[scores["d_calibration"].argmax()], methods["d_calibration"].iloc[0]
    finding = f"On the seed model, the d-calibration (1 is a perfect match) is {score:#.2g}"
    if len(scores) > 1:
        others = "" if method == "equal" else f", {equal:#.2g} with equal weights"
        finding += (
            f" for this pool{others} and {best['d_calibration']:#.2g} for the best expert, "
            f"{best['expert']}"
        )
    report.findings.append(f"{finding}.")
    if method == "global_opt" and len(scores) > 1:
        report.findings[-1] += (
            " The cut-off was chosen on that same model, so the pool's score is optimistic."
        )
    data = (
        f", the Spearman matrix of {panel.observations:,} observations"
        if panel.observations
        else ""
    )
    report.methods[0] += (
        " Each expert's d-calibration is 1 minus the Hellinger distance between their rank "
        f"correlation matrix for a seed model of {len(reference.variables)} variables and the true "
        f"one{data} (Morales-Nápoles, Hanea and Worm)."
    )
    if method.startswith("global"):
        qualifier = ", which maximises the pool's own" if method == "global_opt" else ""
        report.methods[0] += (
            f" Weights are proportional to d-calibration from a cut-off of {weighting.cutoff:.3g}"
            f"{qualifier}."
        )
    report.references.append(labels.SCORING_REFERENCE)
    report.summary |= {"d_calibration": score, "d_calibration_equal": float(equal)}

    charts = [_build_score_chart(scores, score)]
    description = (
        "How near each expert's seed model is to the reference. d-calibration is 1 minus the "
        "Hellinger distance: 1 is a perfect match."
    )
    if "calibration" in scores and scores["calibration"].notna().any():
        charts.append(_build_calibration_chart(scores))
        description += " Calibration is the same expert's score for their quantiles."
        best_calibrated = scores.iloc[scores["calibration"].argmax()]
        also = "also" if best_calibrated["expert"] == best["expert"] else "not"
        report.findings.append(
            f"The expert whose quantiles are best calibrated, {best_calibrated['expert']}, is "
            f"{also} the best at dependence."
        )
    report.sections += [
        Section("dcalibration", "D-calibration", description, scores, charts),
        Section(
            "dcompare",
            "Matrix pools",
            "How near each way of weighting brings the pooled seed model to the reference.",
            methods,
        ),
        _build_heat_map("reference", "True matrix", "The reference for the seed model.", reference),
    ]
    if "target" in panel.models and len(scores) > 1:
        description = "The pooled seed model, to compare with the true matrix."
        report.sections.append(
            _build_heat_map("seed_pool", "Pooled seed matrix", description, pooled)
        )


def _build_score_chart(scores: pd.DataFrame, pooled: float) -> Chart:
    ranked = scores.sort_values("d_calibration", ascending=False, kind="stable")
    values, weighted = ranked["d_calibration"], ranked["weight"] > 0
    return Chart(
        "d-calibration by expert",
        "Expert",
        "d-calibration",
        [
            Series("With weight", values.where(weighted), style="bars"),
            Series("Without weight", values.where(~weighted), style="bars", colour="muted"),
            Series("The pool", np.full(len(values), pooled), style="dashes", colour="accent"),
        ],
        categories=list(ranked["expert"]),
        y_range=(0, 1 if pooled > 0.1 else None),
    )


def _build_calibration_chart(scores: pd.DataFrame) -> Chart:
    scored = scores[scores["calibration"] > 0]
    names = list(scored["expert"]) if len(scored) <= _MAX_LABEL_COUNT else []
    return Chart(
        "Judging dependence against judging quantiles",
        "Calibration",
        "d-calibration",
        [Series("Experts", scored["d_calibration"], scored["calibration"], labels=names)],
        log_x=True,
        y_range=(0, 1),
    )


def _add_bootstrap(report: Report, study: Study) -> None:
    try:
        table = bootstrap(study)
    except LimitError as error:
        report.problems.append(Problem("warning", "The bootstrap test was left out", str(error)))
        return
    options = study.get_options(DependenceOptions)
    passing, size = table.loc[table["passes"], "expert"], table["sample_size"].iloc[0]
    if passing.empty:
        subject = "No expert is"
    elif len(passing) == len(table):
        subject = "Every expert is"
    else:
        verb = "is" if len(passing) == 1 else "are"
        subject = f"{len(passing)} of {len(table)} experts ({format_list(passing)}) {verb}"
    report.findings.append(
        f"{subject} as near to the reference as a sample of {size:,} observations could be "
        f"expected to come (bootstrap test at {SIGNIFICANCE_LEVEL:.0%})."
    )
    report.methods[0] += (
        f" The bootstrap test drew {options.resamples:,} samples from the reference, with "
        f"random seed {options.random_seed}."
    )
    description = (
        "An expert passes if at least 5% of samples from the reference are as far from it as they "
        "are. The largest size at which they pass says how much data they are worth."
    )
    report.sections.append(Section("bootstrap", "Bootstrap test", description, table))


def _add_method_test(report: Report, study: Study) -> None:
    errors = arc_errors(study)
    description = (
        "How far each conditional rank correlation of the seed model is from the true one."
    )
    report.sections.append(
        Section("arc_errors", "Errors by arc", description, errors, part="workbook")
    )
    if errors["group"].nunique() < 2:
        return
    try:
        table = method_test(study)
    except LimitError as error:
        report.problems.append(Problem("warning", "The methods were not compared", str(error)))
        return
    error_rows = table[table["measure"] == "error"]
    means = error_rows[error_rows["test"] == "mean"]
    p_value = error_rows.loc[error_rows["test"] == "anova", "p_value"].iloc[0]
    names = [labels.QUESTION_NAMES.get(name, name) for name in means["groups"]]
    errors_by_group = (
        f"{x:.2f} for {name}" for x, name in zip(means["statistic"], names, strict=True)
    )
    finding = f"The mean error of a conditional rank correlation is {format_list(errors_by_group)}"
    if not np.isnan(p_value):
        verb = "is" if p_value < SIGNIFICANCE_LEVEL else "is not"
        finding += f"; the difference {verb} significant at 5% (ANOVA, p = {p_value:.2g})"
    report.findings.append(f"{finding}.")
    chart = Chart(
        "Mean error by way of asking",
        "Way of asking",
        "Mean absolute error",
        [Series("Mean error", means["statistic"], style="bars")],
        categories=[labels.SHORT_QUESTION_NAMES.get(name, name) for name in means["groups"]],
    )
    description = (
        "Whether the ways of asking differ in the errors of single arcs, or in the distances of "
        "whole matrices. The tests on errors treat one expert's arcs as independent, so read a "
        "small p-value with care."
    )
    report.sections.append(
        Section("method_test", "Ways of asking", description, table, [chart], part="appendix")
    )
