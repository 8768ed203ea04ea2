"""The part of an elicitation's report that validates the weighting."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from sejxl.classical import limits
from sejxl.classical.functions import sentences
from sejxl.classical.functions.validation import (
    tabulate_crossval,
    tabulate_diagnostics,
    tabulate_reh,
    tabulate_robustness,
)
from sejxl.classical.numerics.crossval import (
    CrossValidation,
    get_main_training_size,
    list_training_sizes,
    run_cross_validation,
)
from sejxl.classical.numerics.model import Model
from sejxl.classical.numerics.reh import RandomExpertTest, run_random_expert_test
from sejxl.classical.numerics.robustness import compute_robustness
from sejxl.classical.numerics.subsets import MAX_OPERATIONS, REPORT_LIMIT_DIVISOR
from sejxl.classical.report import styles
from sejxl.core.errors import LimitError, Problem, SejError
from sejxl.core.formatting import format_count
from sejxl.output.report import Chart, Report, Section, Series

# The sample size where evaluating every split exceeds the report's limit.
FALLBACK_SPLITS = 500
# The chart by training size needs the shape of the curve, not every split.
CHART_SPLITS = 60
CHART_SIZES = 10
_HISTOGRAM_BARS = 20


def build_validation_report(model: Model) -> Report:
    """Run each check. One that does not apply, or is too large by default, leaves a finding.

    A check that a setting made too large raises LimitError.
    """
    checks: dict[str, tuple[Callable[[Model], Report], str]] = {
        "The Random Expert Hypothesis test": (_report_reh, "scrambles"),
        "Cross-validation": (_report_crossval, "training"),
        "Robustness to seeds": (partial(_report_robustness, leave_out="items"), "up_to"),
        "Robustness to experts": (partial(_report_robustness, leave_out="experts"), "up_to"),
    }
    if not model.sample_size:
        checks = {"Robustness to experts": checks["Robustness to experts"]}
    result = Report()
    for name, (check, setting) in checks.items():
        try:
            result.extend(check(model))
        except LimitError as error:
            if _is_overridden(model, setting):
                raise
            message = f"{name} is left out, as too large for a report. "
            advice = f"Its cell function has a higher limit, as has a run that changes {setting}."
            result.findings.append(message + advice)
            result.problems.append(Problem("warning", "", f"{message}{error} {advice}"))
        except SejError as error:
            result.findings.append(f"{name} does not apply. {error}")
    if model.sample_size:
        result.extend(_report_diagnostics(model))
    if result.methods:
        result.methods = [" ".join(result.methods)]
    return result


def _is_overridden(model: Model, setting: str) -> bool:
    return bool(getattr(model.options, setting) != getattr(type(model.options), setting))


def _get_report_limit(limit: int, model: Model, setting: str) -> int:
    return limit if _is_overridden(model, setting) else limit // REPORT_LIMIT_DIVISOR


def _report_reh(model: Model) -> Report:
    options = model.options
    test = run_random_expert_test(
        model.panel, options, _get_report_limit(limits.SHUFFLED_ANSWERS, model, "scrambles")
    )
    sentence, experts = sentences.describe_reh(test), len(test.panel.experts)
    qualifier = (
        "" if experts == len(model.panel.experts) else f" ({experts} experts answered every seed)"
    )
    meaning = (
        "If experts differed only by luck, shuffling each seed's answers among them would change "
        f"nothing. The percentile is the share of shuffled panels below the real one. {sentence}"
    )
    return Report(
        findings=[sentence],
        references=[styles.MARTI],
        methods=[
            f"The Random Expert Hypothesis (Marti et al. 2021) was tested by comparing the "
            f"panel{qualifier} with "
            f"{format_count(options.scrambles, 'panel')} whose answers were shuffled among the "
            f"experts, independently for each seed (random seed {options.random_seed})."
        ],
        sections=[
            Section("reh", "Random experts", meaning, tabulate_reh(test), [_build_histogram(test)])
        ],
        summary={
            "reh_percentile": float(test.percentile[0]),
            "reh_p_value": float(test.p_value[0]),
            "reh_experts": experts,
            "score_min": float(test.combined.min()),
            "score_range": float(np.ptp(test.combined)),
            "score_variance": float(test.combined.var(ddof=1)),
        },
    )


def _build_histogram(test: RandomExpertTest) -> Chart:
    observed, maxima = test.observed[0], test.scrambled_maxima
    axis_maximum = max(observed, maxima.max()) or 1
    # Bars of a round width, so that their labels are short.
    power = 10.0 ** np.floor(np.log10(max(axis_maximum, 1e-300) / _HISTOGRAM_BARS))
    width = power * next(
        n for n in (1, 2, 5, 10, 20) if n * power * _HISTOGRAM_BARS * 1.5 > axis_maximum
    )
    shares = np.bincount(
        (maxima / width).astype(int), minlength=int(axis_maximum / width) + 1
    ) / len(maxima)
    corners = np.arange(len(shares) + 1).repeat(3)[1:-1] * width
    outline = np.column_stack([np.zeros(len(shares)), shares, shares]).ravel()
    return Chart(
        "The best expert of the real panel and of shuffled panels",
        "Best combined score in the panel",
        "Share of shuffled panels",
        [
            Series("Shuffled panels", np.append(outline, 0), corners, "line"),
            Series("Real panel", [0, 1.1 * shares.max()], [observed] * 2, "line", "accent"),
        ],
        x_range=(0, None),
        y_range=(0, None),
    )


def _report_crossval(model: Model) -> Report:
    options, max_operations = model.options, _get_report_limit(MAX_OPERATIONS, model, "training")
    try:
        results = run_cross_validation(model, list_training_sizes(model), max_operations)
    except LimitError:
        results = run_cross_validation(
            model, list_training_sizes(model), max_operations, FALLBACK_SPLITS
        )
    main = next(result for result in results if result.training == get_main_training_size(model))
    sentence = sentences.describe_crossval(model, main)
    meaning = f"Mean scores on the test seeds, with the chosen and with equal weights. {sentence}"
    if options.method == "equal":
        return Report(
            sections=[
                Section(
                    "crossval",
                    "Cross-validation",
                    sentence,
                    tabulate_crossval(results),
                    part="workbook",
                )
            ]
        )
    charts = []
    with suppress(LimitError):
        charts.append(_build_training_size_chart(model, results, max_operations))
    split_description = f"{main.split_count + main.skipped_count:,} random splits"
    return Report(
        findings=[sentence],
        references=[styles.COLSON_AND_COOKE],
        methods=[
            "The weights were cross-validated against equal weights (Colson and Cooke 2017) over "
            f"{split_description if main.is_sampled else 'every split'} of the seeds into "
            f"{main.training} for fitting and the rest for testing."
        ],
        sections=[
            Section(
                "crossval",
                "Cross-validation",
                meaning,
                tabulate_crossval(results),
                charts,
                word_columns=[
                    "training",
                    "pw_calibration",
                    "pw_combined",
                    "ew_calibration",
                    "ew_combined",
                    "pw_wins",
                ],
            )
        ],
        summary={
            "pw_combined": float(main.weighted[2]),
            "ew_combined": float(main.equal[2]),
            "pw_wins": float(main.win_rate),
        },
    )


def _build_training_size_chart(
    model: Model, computed: list[CrossValidation], max_operations: int
) -> Chart:
    seeds = int(model.distributions.seeds.sum())
    points = {result.training: result for result in computed}
    chart_sizes = np.unique(np.linspace(1, seeds - 1, CHART_SIZES).round().astype(int)).tolist()
    missing = [size for size in chart_sizes if size not in points]
    points |= {
        result.training: result
        for result in run_cross_validation(model, missing, max_operations, CHART_SPLITS)
    }
    curve = [points[size] for size in sorted(points)]
    sizes = [result.training for result in curve]
    sampled = any(points[size].is_sampled for size in missing)
    name = sentences.METHOD_NAMES[model.options.method].capitalize()
    return Chart(
        "Combined score on seeds that the weights were not fitted on",
        "Seeds fitted on" + (f" (other sizes: {CHART_SPLITS} splits at most)" if sampled else ""),
        "Mean combined score",
        [
            Series(name, [result.weighted[2] for result in curve], sizes, "marked line", "accent"),
            Series(
                "Equal weights",
                [result.equal[2] for result in curve],
                sizes,
                "marked line",
                "second",
            ),
        ],
        x_range=(0, None),
        y_range=(0, None),
    )


def _report_robustness(model: Model, leave_out: str) -> Report:
    result = compute_robustness(
        model, leave_out, model.options.up_to, _get_report_limit(MAX_OPERATIONS, model, "up_to")
    )
    pool = "decision maker" if model.sample_size else "pool"
    sentence = sentences.describe_robustness(result).replace("decision maker", pool)
    section = Section(
        "robustness" if leave_out == "items" else "robustness_experts",
        f"Robustness to {result.noun}s",
        f"The whole analysis, redone without some {result.noun}s. The shift is the largest move of "
        f"any median, as a share of the full {pool}'s outer interval. {sentence}",
        tabulate_robustness(result),
        sheet_columns=() if model.sample_size else ("left_out", "shift"),
        part="appendix",
    )
    return Report(findings=[sentence], sections=[section])


def _report_diagnostics(model: Model) -> Report:
    sentence = sentences.describe_diagnostics(model)
    meaning = (
        "Where each expert's realisations fell. Overconfidence above 0 means intervals too narrow; "
        "location bias above 0 means answers too low; discrepancy is the distance from the other "
        "experts. The results workbook also has the p-values of other tests of accuracy: "
        "Kolmogorov–Smirnov, Cramér–von Mises, Anderson–Darling and the continuous ranked "
        f"probability score. {sentence}"
    )
    table = tabulate_diagnostics(model)
    columns = list(table.loc[:, :"discrepancy"].columns)
    section = Section(
        "diagnose", "Diagnostics", meaning, table, word_columns=columns, part="appendix"
    )
    return Report(findings=[sentence], sections=[section])
