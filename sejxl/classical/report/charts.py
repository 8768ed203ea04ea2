"""The charts of an elicitation: scores, weights, range graphs and pooled distributions."""

import numpy as np
import pandas as pd

from sejxl.classical.functions.sentences import METHOD_NAMES, SIGNIFICANCE_LEVEL, format_expert
from sejxl.classical.numerics.distributions import to_scale
from sejxl.classical.numerics.model import Model
from sejxl.classical.report.targets import get_label, get_pool_names
from sejxl.classical.tables.reader import Elicitation
from sejxl.core.arrays import Floats, Ints
from sejxl.core.formatting import format_count
from sejxl.output.axes import MIN_LOG_RATIO
from sejxl.output.report import Chart, Colour, Section, Series
from sejxl.tables.levels import format_level

# More charts than this on a sheet, or more marks on a chart, can no longer be read.
MAX_CHARTS = 100
MAX_MARKERS = 60
MAX_BARS = 30
MAX_LABELS = 20
_BEST_LABEL_COUNT = 5
_CURVE_POINTS = 41
_DENSITY_BINS = 24
_DENSITY_TAIL = 0.01
_MAX_TITLE_LENGTH = 84
# Lower calibration scores are clipped, so that the relevant range stays readable.
_AXIS_MINIMUM = 1e-12


def build_score_chart(model: Model, comparison: pd.DataFrame) -> Chart:
    experts = model.expert_scores
    label_count = MAX_LABELS if len(model.panel.experts) <= MAX_LABELS else _BEST_LABEL_COUNT
    labelled = _select_experts(model, label_count)
    labels = [name * (index in labelled) for index, name in enumerate(model.panel.experts)]
    calibration = np.maximum(experts.calibration, _AXIS_MINIMUM)
    series = [Series("Experts", calibration, experts.information, labels=labels)]
    for method in get_pool_names(model):
        row = comparison[comparison["method"] == method]
        point = np.maximum(row["calibration"].to_numpy(), _AXIS_MINIMUM), row["information"]
        series.append(Series(_get_method_title(method), *point, colour=_get_colour(model, method)))
    x_maximum = 1.1 * float(np.nanmax(experts.information))
    name = f"Calibration of {SIGNIFICANCE_LEVEL:g}"
    series.append(Series(name, [SIGNIFICANCE_LEVEL] * 2, [0, x_maximum], "dashes", "muted"))
    is_clipped = (experts.calibration < _AXIS_MINIMUM).any()
    return Chart(
        "Calibration against information"
        + f"; the best {label_count} experts are named" * (len(labels) > MAX_LABELS),
        "Information on the seeds",
        "Calibration (or less, at the foot)" if is_clipped else "Calibration",
        series,
        log_y=True,
        x_range=(0, None),
        y_range=(None, 1),
    )


def build_weight_chart(model: Model) -> Chart:
    shares, selected = (
        model.compute_mean_weights(model.options.method),
        _select_experts(model, MAX_BARS),
    )
    by_item = model.get_weights(model.options.method).by_item
    return Chart(
        _get_method_title(model.options.method),
        "Expert"
        if len(selected) == len(shares)
        else f"The {len(selected)} experts with most weight",
        "Mean weight over the items" if by_item else "Weight",
        [Series("Weight", shares[selected], style="bars")],
        [model.panel.experts[index] for index in selected],
    )


def build_chart_sections(model: Model, elicitation: Elicitation) -> list[Section]:
    """Sections of charts alone: each target's distribution, and ranges by item and by expert."""
    panel = model.panel
    answered, experts = panel.answered.any(axis=0), _select_experts(model)
    seeds, targets = np.flatnonzero(panel.seeds & answered), np.flatnonzero(~panel.seeds & answered)
    items = np.concatenate([seeds[:MAX_MARKERS], targets[:MAX_CHARTS]])
    centre = panel.levels[_get_median_index(model)]
    legend = (
        f"A line runs from the {format_level(panel.levels[0])} to the "
        f"{format_level(panel.levels[-1])} quantile, with a mark at the "
        f"{'median' if centre == 0.5 else format_level(centre)}."
    )
    expert_note = _describe_truncation(
        len(experts), len(panel.experts), "expert", "those with most weight"
    )
    target_note = _describe_truncation(
        len(targets[:MAX_CHARTS]), len(targets), "target", "the first"
    )
    sections = [
        Section(
            "densities",
            "Densities",
            "Each target's pooled distribution: the higher the curve, the more likely the value. "
            f"The outer {_DENSITY_TAIL:.0%} on each side is not drawn.{target_note}",
            charts=_build_density_charts(model, elicitation, targets[:MAX_CHARTS]),
            has_panels=True,
            part="answer",
        ),
        Section(
            "ranges_by_item",
            "Ranges by item",
            f"Every expert's answer beside the pooled ones. {legend}{expert_note}"
            + _describe_truncation(
                len(items), int(answered.sum()), "item", "the first seeds and targets"
            ),
            charts=_build_item_charts(model, elicitation, items, experts),
            has_panels=True,
            part="appendix",
        ),
        Section(
            "ranges_by_expert",
            "Ranges by expert",
            "Each expert's answers to the seeds. To share an axis, each value is drawn at the "
            "equal-weight pool's probability of not exceeding it. "
            f"{legend}{expert_note}"
            + _describe_truncation(len(seeds[:MAX_MARKERS]), len(seeds), "seed", "the first"),
            charts=_build_expert_charts(model, seeds[:MAX_MARKERS], experts),
            part="workbook",
        ),
        Section(
            "distributions",
            "Distributions",
            "For each target, the pooled probability that its true value is at or below a value."
            + target_note,
            charts=_build_cdf_charts(model, elicitation, targets[:MAX_CHARTS]),
            part="workbook",
        ),
    ]
    return [section for section in sections if section.charts]


def _build_item_charts(
    model: Model, elicitation: Elicitation, items: Ints, experts: Ints
) -> list[Chart]:
    panel, pool_names = model.panel, get_pool_names(model)
    categories = [*(panel.experts[index] for index in experts), *pool_names.values()]
    pooled = [model.compute_quantiles(method, panel.levels) for method in pool_names]
    answers = np.concatenate([panel.answers[experts], pooled])
    level_mask = panel.level_mask
    is_expert = np.arange(len(categories))[:, None] < len(experts)
    charts = []
    for item in items:
        asked = np.flatnonzero(level_mask[item])
        middle_index = asked[np.abs(panel.levels[asked] - 0.5).argmin()]
        ranges = answers[:, item, [asked[0], middle_index, asked[-1]]]
        low, middle, high = np.where(is_expert, ranges, np.nan).T
        series = [Series("Experts", middle, low=low, high=high)]
        low, middle, high = np.where(is_expert, np.nan, ranges).T
        series.append(Series("Pooled", middle, colour="accent", low=low, high=high))
        if panel.seeds[item]:
            realisation = np.full(len(categories), panel.realisations[item])
            series.append(Series("Realisation", realisation, style="dashes", colour="second"))
        title, unit = _get_titles(elicitation, item)
        is_log, bounds = bool(panel.log[item]), _get_bounds(model, item)
        charts.append(Chart(title, "", unit, series, categories, log_y=is_log, bounds=bounds))
    return charts


def _build_expert_charts(model: Model, seeds: Ints, experts: Ints) -> list[Chart]:
    if not len(seeds):
        return []
    # On the scale of the pool's percentiles, an outlier does not compress the other answers.
    panel, (knots, cumulative) = model.panel, model.compute_cdf_knots("equal")
    edges = model.distributions.edges[:, :, [1, 1 + _get_median_index(model), -2]]
    answers = np.array([np.interp(edges[i], knots[i], cumulative[i]) for i in seeds])
    realisations = to_scale(panel.realisations, panel.log)
    realisation = [np.interp(realisations[i], knots[i], cumulative[i]) for i in seeds]
    charts = []
    for expert in experts[model.seeds_answered[experts] > 0]:
        probabilities = answers[:, expert].T
        low, middle, high = np.where(panel.answered[expert, seeds], probabilities, np.nan)
        name = format_expert(panel.experts[expert])
        charts.append(
            Chart(
                f"{name[0].upper()}{name[1:]}: calibration "
                f"{model.expert_scores.calibration[expert]:.2g}",
                "Seed",
                "Probability in the equal-weight pool",
                [
                    Series("Answer", middle, low=low, high=high),
                    Series("Realisation", realisation, colour="second"),
                ],
                [panel.items[i] for i in seeds],
                y_range=(0, 1),
            )
        )
    return charts


def _build_cdf_charts(model: Model, elicitation: Elicitation, targets: Ints) -> list[Chart]:
    levels = np.union1d(np.linspace(0, 1, _CURVE_POINTS).round(12), model.panel.levels)
    pools = {method: model.compute_quantiles(method, levels) for method in get_pool_names(model)}
    return [
        _build_curve_chart(
            model, elicitation, item, {x: (values[item], levels) for x, values in pools.items()},
            "Cumulative probability", bool(model.panel.log[item]), 1,
        )
        for item in targets
    ]  # fmt: skip


def _build_density_charts(model: Model, elicitation: Elicitation, targets: Ints) -> list[Chart]:
    """A pool's density is a step function with many steps, so it is averaged over equal bins."""
    methods, tails = get_pool_names(model), np.array([_DENSITY_TAIL, 1 - _DENSITY_TAIL])
    limits = {method: model.compute_quantiles(method, tails) for method in methods}
    cdfs = {method: model.compute_cdf_knots(method) for method in methods}
    charts = []
    for item in targets:
        ranges = {
            x: values[item] for x, values in limits.items() if values[item, 0] < values[item, 1]
        }
        if not ranges:
            continue
        is_log_item = bool(model.panel.log[item])
        is_log = is_log_item and max(x[1] for x in ranges.values()) >= MIN_LOG_RATIO * min(
            x[0] for x in ranges.values()
        )
        curves = {}
        for method, (low, high) in ranges.items():
            edges = (np.geomspace if is_log else np.linspace)(low, high, _DENSITY_BINS + 1)
            knots, cumulative = (values[item] for values in cdfs[method])
            masses = np.diff(
                np.interp(to_scale(edges[None], model.panel.log[[item]])[0], knots, cumulative)
            )
            widths = np.diff(np.log10(edges) if is_log else edges)
            densities = np.divide(masses, widths, np.full(len(masses), np.nan), where=widths > 0)
            middles = edges[:-1] + np.diff(edges) / 2
            curves[method] = (
                np.r_[low, middles, high],
                np.r_[densities[0], densities, densities[-1]],
            )
        y_title = "Density per factor of 10" if is_log else "Probability density"
        charts.append(_build_curve_chart(model, elicitation, item, curves, y_title, is_log, None))
    return charts


def _build_curve_chart(
    model: Model,
    elicitation: Elicitation,
    item: int,
    curves: dict[str, tuple[Floats, Floats]],
    y_title: str,
    is_log: bool,
    y_maximum: float | None,
) -> Chart:
    """`curves` has (x, y) by method."""
    series = [
        Series(
            _get_method_title(method),
            y,
            x,
            "line" if method == model.options.method else "dashes",
            _get_colour(model, method),
        )
        for method, (x, y) in curves.items()
        if not np.isnan(x[0])
    ]
    title, unit = _get_titles(elicitation, item)
    bounds = _get_bounds(model, item)
    return Chart(title, unit, y_title, series, log_x=is_log, y_range=(0, y_maximum), bounds=bounds)


def _get_method_title(method: str) -> str:
    return METHOD_NAMES[method][0].upper() + METHOD_NAMES[method][1:]


def _get_colour(model: Model, method: str) -> Colour:
    return "accent" if method == model.options.method else "second"


def _get_bounds(model: Model, item: int) -> tuple[float, float]:
    return float(model.panel.lower[item]), float(model.panel.upper[item])


def _select_experts(model: Model, max_count: int = MAX_MARKERS) -> Ints:
    weights = model.compute_mean_weights(model.options.method)
    order = np.lexsort((-model.expert_scores.combined, -weights))
    return np.sort(order[:max_count])


def _get_median_index(model: Model) -> int:
    return int(np.abs(model.panel.levels - 0.5).argmin())


def _get_titles(elicitation: Elicitation, item: int) -> tuple[str, str]:
    """An item's chart title, and the title of its axis of values."""
    title = ": ".join(filter(None, [elicitation.panel.items[item], get_label(elicitation, item)]))
    if len(title) > _MAX_TITLE_LENGTH:
        # Long questions often differ only at the end.
        head, tail = title[: _MAX_TITLE_LENGTH // 2], title[-_MAX_TITLE_LENGTH // 2 + 3 :]
        title = f"{head.rsplit(' ', 1)[0]} … {tail.split(' ', 1)[-1]}"
    return title, elicitation.units[item] or "Value"


def _describe_truncation(selected: int, total: int, noun: str, criterion: str) -> str:
    return (
        f" Only {selected} of the {format_count(total, noun)} are drawn: {criterion}."
        if selected < total
        else ""
    )
