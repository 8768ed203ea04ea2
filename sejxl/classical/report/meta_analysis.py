"""The Random Expert Hypothesis over many studies, as in Harkema's thesis (2022)."""

from dataclasses import astuple

import numpy as np
import pandas as pd

from sejxl.classical.functions.sentences import SIGNIFICANCE_LEVEL, format_p_value
from sejxl.classical.numerics.meta_analysis import (
    compute_phi,
    compute_rank_correlations,
    run_percentile_tests,
)
from sejxl.core.arrays import Floats
from sejxl.core.formatting import format_count
from sejxl.output.report import Chart, Report, Section, Series

# By summary column: the covariate's name, and whether it is expected to rise with the percentile.
COVARIATES = {
    "seeds": ("number of seeds", True),
    "reh_experts": ("number of experts", True),
    "score_range": ("range of the combined scores", True),
    "score_min": ("lowest combined score", False),
    "score_variance": ("variance of the combined scores", True),
}
_ALL = "all studies"
_PERCENTILE = "Percentile of the best expert"
_MAX_LABELS = 60
_AXIS_MINIMUM = 1e-18


def summarise_studies(summary: pd.DataFrame) -> Report:
    """From a row per study: its name under `study`, and the cells of its `Report.summary`.

    The report is empty unless at least two studies have a percentile.
    """
    if "reh_percentile" not in summary:
        return Report()
    studies = summary[summary["reh_percentile"].notna()].sort_values("study")
    if len(studies) < 2:
        return Report()
    percentiles = _get_column(studies, "reh_percentile")
    tests = pd.DataFrame(
        [
            (name, len(group), *astuple(outcome))
            for name, group in [(_ALL, studies), *_group_by_field(studies)]
            for outcome in run_percentile_tests(_get_column(group, "reh_percentile"))
        ],
        columns=["field", "studies", "test", "statistic", "p_value"],
    )
    conclusion = _describe_tests(percentiles)
    return Report(
        findings=[conclusion, *_describe_fields(studies), *_describe_crossval(studies)],
        methods=[
            "Each study's percentile is the share of scrambled panels whose best combined score is "
            "below the real panel's. If experts differ only by luck, the percentiles are uniform. "
            "That was tested, one-sided, by the number above a half (binomial test) and by their "
            "sum (against the normal and the exact distribution). The studies are taken to be "
            "independent, and the p-values are not corrected for the number of tests."
        ],
        sections=[
            Section(
                "reh_test",
                "Random experts",
                f"Tests of the Random Expert Hypothesis over the studies. {conclusion}",
                tests,
                [_build_percentile_chart(studies)],
            ),
            *_build_correlation_sections(studies, percentiles),
        ],
    )


def _get_column(studies: pd.DataFrame, column: str) -> Floats:
    return studies[column].to_numpy(dtype=float)


def _group_by_field(studies: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The studies of each field, whatever its letter case."""
    if "field" not in studies:
        return []
    names = studies["field"].fillna("").astype(str).str.strip()
    groups = studies.groupby(names.str.casefold())
    return [(str(group["field"].iloc[0]).strip(), group) for key, group in groups if key]


def _describe_tests(percentiles: Floats) -> str:
    binomial, _, exact = run_percentile_tests(percentiles)
    sentence = (
        f"In {binomial.statistic:,.0f} of {format_count(len(percentiles), 'study')} the best "
        "expert beats the best of most shuffled panels (binomial test, "
        f"p = {format_p_value(binomial.p_value)}; exact sum test, "
        f"p = {format_p_value(exact.p_value)})"
    )
    conclusions = (
        "so these studies do not rule out that the experts differ only by luck",
        "so the two tests disagree on whether luck alone can explain the best experts",
        "so luck alone is an unlikely explanation of the differences between experts",
    )
    rejection_count = sum(test.p_value < SIGNIFICANCE_LEVEL for test in (binomial, exact))
    return f"{sentence}, {conclusions[rejection_count]}."


def _describe_fields(studies: pd.DataFrame) -> list[str]:
    return [
        f"{name[0].upper()}{name[1:]}: i{_describe_tests(_get_column(group, 'reh_percentile'))[1:]}"
        for name, group in _group_by_field(studies)
        if 1 < len(group) < len(studies)
    ]


def _describe_crossval(studies: pd.DataFrame) -> list[str]:
    if "pw_combined" not in studies:
        return []
    tested = studies[studies["pw_combined"].notna()]
    win_count = int((_get_column(tested, "pw_combined") > _get_column(tested, "ew_combined")).sum())
    return [
        f"In cross-validation, the chosen weights have a higher mean combined score than equal "
        f"weights in {win_count:,} of {format_count(len(tested), 'study')}."
    ]


def _build_percentile_chart(studies: pd.DataFrame) -> Chart:
    ordered = studies.sort_values("reh_percentile", kind="stable")
    has_labels, ranks = len(ordered) <= _MAX_LABELS, np.arange(1, len(ordered) + 1)
    x = None if has_labels else ranks
    return Chart(
        "Each study's best expert among shuffled panels",
        "Study" if has_labels else "Studies, in order of percentile",
        _PERCENTILE,
        [
            Series("Studies", _get_column(ordered, "reh_percentile"), x),
            Series("Expected from luck alone", ranks / (len(ranks) + 1), x, "dashes", "accent"),
        ],
        [str(name) for name in ordered["study"]] if has_labels else None,
        y_range=(0, 1),
    )


def _build_correlation_sections(studies: pd.DataFrame, percentiles: Floats) -> list[Section]:
    quantiles = _get_column(studies, "quantiles")
    rows = [
        ("five quantiles, not three", *astuple(outcome))
        for outcome in compute_phi(quantiles, percentiles)
    ]
    charts = [_build_scatter_chart("number of quantiles", quantiles, percentiles)] if rows else []
    for column, (name, positive) in COVARIATES.items():
        covariate = _get_column(studies, column)
        if outcomes := compute_rank_correlations(covariate, percentiles, positive=positive):
            rows += [(name, *astuple(outcome)) for outcome in outcomes]
            charts.append(
                _build_scatter_chart(name, covariate, percentiles, log=column == "score_min")
            )
    meaning = (
        "What goes with a high percentile. The p-values are one-sided: for a negative correlation "
        "with the lowest score, and a positive one otherwise. The scores also enter the "
        "percentile, so their correlations with it are partly built in."
    )
    table = pd.DataFrame(rows, columns=["trait", "measure", "correlation", "p_value"])
    return [Section("reh_correlations", "Correlations", meaning, table, charts)] if rows else []


def _build_scatter_chart(
    name: str, covariate: Floats, percentiles: Floats, *, log: bool = False
) -> Chart:
    return Chart(
        f"Percentile against the {name}",
        name.capitalize(),
        _PERCENTILE,
        [
            Series(
                "Studies", percentiles, np.maximum(covariate, _AXIS_MINIMUM) if log else covariate
            )
        ],
        log_x=log,
        y_range=(0, 1),
    )
