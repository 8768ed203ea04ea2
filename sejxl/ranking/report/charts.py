"""The charts of a ranking."""

import numpy as np
import pandas as pd

from sejxl.output.report import Chart, Colour, Series

# With more proposals than this, a chart numbers them instead of naming them.
MAX_CATEGORIES = 40
WINDOW_SIZE = 30
MAX_POINTS, MAX_INTERVALS = 3_000, 120
MAX_PANELS, MAX_LABELS = 12, 6

_COLOURS: dict[str, Colour] = {
    "Score": "main",
    "Funded": "main",
    "Won the lottery": "second",
    "Lost the lottery": "accent",
    "Pending": "accent",
    "Not funded": "muted",
}


def build_score_charts(
    table: pd.DataFrame, by_panel: bool, within: pd.Series | None
) -> list[Chart]:
    """From a table with intervals. `within` tells, by proposal, whom the budget may reach."""
    ranked = table[table["rank"].notna()]
    panel_tables = list(ranked.groupby("panel", sort=False)) if by_panel else [("", ranked)]
    charts = []
    for panel, panel_table in panel_tables[:MAX_PANELS]:
        panel_table = panel_table.assign(position=np.arange(len(panel_table)) + 1)
        is_within = [False] if within is None else within[panel_table["proposal"]].tolist()
        # With over_budget = skip, the line is at the first proposal that is passed over.
        covered = [*is_within, False].index(False, is_within.index(True) if any(is_within) else 0)
        has_line = 0 < covered < len(panel_table)
        line = (
            float(panel_table["score"].iloc[covered - 1 : covered + 1].mean()) if has_line else None
        )
        prefix = f"Panel {panel}: scores" if by_panel else "Scores"
        charts.append(_build_score_chart(f"{prefix} with 90% intervals", panel_table, line))
        if len(panel_table) > MAX_CATEGORIES:
            window = _select_window(panel_table, covered if has_line else 0)
            scope = "near the funding line" if has_line else f"of the best {len(window)}"
            charts.append(_build_score_chart(f"{prefix} {scope}", window, line))
    return charts


def build_mean_comparison_chart(table: pd.DataFrame, discussed: pd.Series) -> Chart:
    ranked = table[table["rank"].notna()]
    is_highlighted = ranked["proposal"].isin(discussed)
    max_rank = float(ranked[["rank", "rank_by_mean"]].to_numpy(float).max())
    return Chart(
        "The ranking against the plain mean",
        "Rank by the plain mean",
        "Rank by score" + (", within the panel" if "panel" in table else ""),
        [
            Series("Same rank", [1, max_rank], [1, max_rank], "dashes", "muted"),
            *_split_series(
                ranked, is_highlighted, "rank_by_mean", "rank", "Proposal", "To discuss"
            ),
        ],
        x_range=(0, None),
        y_range=(0, None),
    )


def build_reviewer_chart(table: pd.DataFrame) -> Chart:
    flagged = table["flag"] != ""
    return Chart(
        "Reviewers' bias and noise, as the model estimates them",
        "Bias (marks)",
        "Noise (standard deviation, marks)",
        _split_series(table, flagged, "bias", "sd", "Reviewer", "Flagged"),
        y_range=(0, None),
    )


def build_stage_chart(table: pd.DataFrame, before: str, after: str) -> Chart:
    ranked = _sample_rows(table[table["rise"].notna()])
    x, y = (ranked[name].to_numpy(float) for name in ("rank_before", "rank_after"))
    diagonal = [1, max(x.max(initial=1), y.max(initial=1))]
    return Chart(
        "The ranking at two stages",
        f"Rank at the stage {before}",
        f"Rank at the stage {after}",
        [Series("Same rank", diagonal, diagonal, "dashes", "muted"), Series("Proposal", y, x)],
        x_range=(0, None),
        y_range=(0, None),
    )


def _select_window(table: pd.DataFrame, line_index: int) -> pd.DataFrame:
    """Return the rows around the funding line, with the whole lottery and two on either side."""
    start = min(max(line_index - WINDOW_SIZE // 2, 0), len(table) - WINDOW_SIZE)
    entries = np.flatnonzero(table.get("decision", "") == "lottery").tolist()
    stop = max([start + WINDOW_SIZE, *(index + 3 for index in entries)])
    return table.iloc[max(min([start, *(index - 2 for index in entries)]), 0) : stop]


def _build_score_chart(title: str, table: pd.DataFrame, line: float | None) -> Chart:
    has_categories = len(table) <= MAX_CATEGORIES
    stride = (len(table) - 1) // MAX_INTERVALS + 1
    table = table.iloc[::stride]
    categories, series = _categorise_outcomes(table), []
    for category, colour in _COLOURS.items():
        if not (mask := categories == category).any():
            continue
        values = table[["score", "score_low", "score_high", "position"]]
        y, low, high, x = (values.where(mask) if has_categories else values[mask]).to_numpy(float).T
        series.append(Series(category, y, x, "points", colour, low, high))
    if line is not None:
        line_x = (
            table["position"].to_numpy()
            if has_categories
            else table["position"].to_numpy()[[0, -1]]
        )
        series.append(Series("Funding line", np.full(len(line_x), line), line_x, "dashes", "muted"))
    low, high = table["score_low"].min(), table["score_high"].max()
    step = 10.0 ** np.floor(np.log10((high - low) / 3)) if high > low else 1.0
    return Chart(
        title if stride == 1 else f"{title}, for one proposal in {stride}",
        "Proposal, best first" if has_categories else "Place in the ranking",
        "Score (marks)",
        series,
        categories=table["proposal"].tolist() if has_categories else None,
        x_range=(float(table["position"].min() - 1), None),
        y_range=(float(np.ceil(low / step - 1) * step), float(np.floor(high / step + 1) * step)),
    )


def _categorise_outcomes(table: pd.DataFrame) -> pd.Series:
    """Return each row's key in `_COLOURS`."""
    if "outcome" not in table:
        return pd.Series("Score", table.index)
    is_funded, drawn = table["outcome"] == "funded", table["drawn"]
    conditions = {
        "Won the lottery": is_funded & drawn.fillna(False),
        "Funded": is_funded,
        "Lost the lottery": ~drawn.fillna(True),
        "Pending": table["outcome"] == "pending",
    }
    masks = [mask.to_numpy(bool) for mask in conditions.values()]
    return pd.Series(np.select(masks, list(conditions), "Not funded"), table.index)


def _split_series(
    table: pd.DataFrame,
    is_highlighted: pd.Series,
    x: str,
    y: str,
    default_name: str,
    highlight_name: str,
) -> list[Series]:
    """`default_name` names both the ordinary points and the column of ids."""
    default_rows, highlight_rows = (
        _sample_rows(table[~is_highlighted]),
        _sample_rows(table[is_highlighted]),
    )
    labels = (
        highlight_rows[default_name.lower()].tolist() if len(highlight_rows) <= MAX_LABELS else []
    )
    y_values, x_values = highlight_rows[y].to_numpy(float), highlight_rows[x].to_numpy(float)
    return [
        Series(default_name, default_rows[y].to_numpy(float), default_rows[x].to_numpy(float)),
        Series(highlight_name, y_values, x_values, colour="accent", labels=labels),
    ]


def _sample_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Evenly spaced rows; more points would slow a workbook down and look no different."""
    return table.iloc[:: len(table) // MAX_POINTS + 1]
