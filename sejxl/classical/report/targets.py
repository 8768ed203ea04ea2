"""The answer of an elicitation: each target's pooled quantiles, as a table and as sentences."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sejxl.classical.functions.sentences import METHOD_NAMES
from sejxl.classical.numerics.model import FIXED_METHODS, Model
from sejxl.classical.tables.reader import Elicitation
from sejxl.core.arrays import Floats
from sejxl.output.numbers import choose_common_format, format_number
from sejxl.output.report import ColumnStyle, Report, Section
from sejxl.tables.levels import format_level

# With more targets, a Word report opens with the table alone.
_MAX_OPENING_TARGETS = 3
_MAX_DESCRIBED_TARGETS = 100
_YEAR = re.compile(r"\b(year|date|when|AD|CE)\b", re.IGNORECASE)


def get_pool_names(model: Model) -> dict[str, str]:
    """Short names by method: the selected pool, then the equal-weight pool if it is another."""
    method = model.options.method
    name = "Averaged" if method == "quantile_mean" else "Weighted"
    return {method: name} | {"equal": "Equal"}


def describe_pools(model: Model) -> str:
    method = model.options.method
    if method == "equal":
        return "The experts are pooled with equal weights."
    source = "" if method in FIXED_METHODS else ", which reward performance on the seeds"
    return (
        f'"{get_pool_names(model)[method]}" pools the experts with {METHOD_NAMES[method]}{source}; '
        '"Equal" gives every expert the same weight.'
    )


def get_label(elicitation: Elicitation, item: int) -> str:
    return " ".join((elicitation.labels[item] or elicitation.questions[item]).split())


def choose_item_formats(model: Model, elicitation: Elicitation) -> list[str]:
    """One number format for each item, which all of its numbers share."""
    levels = model.panel.levels[[0, -1]]
    pooled = np.hstack([model.compute_quantiles(x, levels) for x in get_pool_names(model)])
    formats = []
    for item, values in enumerate(pooled.tolist()):
        is_year = all(1000 <= x < 10_000 for x in values) and values[1] - values[0] >= 5
        is_year = is_year and bool(
            _YEAR.search(elicitation.units[item] or elicitation.questions[item])
        )
        formats.append("0" if is_year else choose_common_format(values))
    return formats


def build_target_report(model: Model, elicitation: Elicitation, formats: Sequence[str]) -> Report:
    panel = model.panel
    targets = np.flatnonzero(~panel.seeds).tolist()
    if not targets:
        return Report()
    levels = np.unique([panel.levels[0], 0.5, panel.levels[-1]])
    table = pd.DataFrame(
        {
            "item": [panel.items[x] for x in targets],
            "label": [get_label(elicitation, x) for x in targets],
            "unit": [elicitation.units[x] for x in targets],
        }
    )
    columns = [name for name in table.columns if any(table[name])]
    styles, pool_names = (
        {"item": ColumnStyle("Target"), "label": ColumnStyle("Description")},
        get_pool_names(model),
    )
    pools = {method: model.compute_quantiles(method, levels)[targets] for method in pool_names}
    for index, (method, values) in enumerate(pools.items()):
        for level, column in zip(map(format_level, levels), values.T, strict=True):
            name = f"equal_{level}" if index else level
            table[name] = column
            columns.append(name)
            styles[name] = ColumnStyle(f"{pool_names[method]} {level}" if len(pools) > 1 else level)
    rows = zip(targets, pools[model.options.method], strict=True)
    sentences = [
        _describe_target(elicitation, item, levels, values, formats[item])
        for item, values in rows
        if not np.isnan(values).any()
    ]
    findings = sentences[:_MAX_DESCRIBED_TARGETS]
    if len(findings) < len(sentences):
        findings.append(f'The table "Targets" has all {len(targets):,} targets.')
    low, high = format_level(levels[0]), format_level(levels[-1])
    meaning = (
        "The 50% value is the median. A pool gives a chance of "
        f"{format_level(levels[-1] - levels[0])} that the true value lies between its {low} and "
        f"{high} values. {describe_pools(model)}"
    )
    section = Section(
        "targets",
        "Targets",
        meaning,
        table,
        styles=styles,
        sheet_columns=columns,
        row_formats=[formats[x] for x in targets],
        restatements=findings,
        part="answer",
    )
    answers = findings if len(targets) <= _MAX_OPENING_TARGETS else []
    return Report(findings=findings, sections=[section], answers=list(answers))


def _describe_target(
    elicitation: Elicitation, item: int, levels: Floats, values: Floats, number_format: str
) -> str:
    low, median, high = (
        format_number(x, number_format) for x in (values[0], values[levels == 0.5][0], values[-1])
    )
    label = f" ({text})" if (text := get_label(elicitation, item)) else ""
    unit = f" {elicitation.units[item]}".rstrip()
    unit = "" if unit.lower() in (" year", " calendar year") and values[0] >= 1000 else unit
    return (
        f"{elicitation.panel.items[item]}{label}: the pooled median is {median}{unit}, and the "
        f"{format_level(levels[-1] - levels[0])} interval is from {low} to {high}."
    )
