"""Cell functions that compare pools and experts, and summarise the pooled distributions."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from sejxl.classical.functions.arguments import ANSWERS, EXPERTS, ITEMS, METHOD
from sejxl.classical.functions.decision_maker import LEVELS, build_model, tabulate_quantiles
from sejxl.classical.numerics.agreement import compute_agreement_index
from sejxl.classical.numerics.branches import list_nodes
from sejxl.classical.numerics.distributions import scale_bounds, to_scale
from sejxl.classical.numerics.holdout import Holdout, run_holdout
from sejxl.classical.numerics.model import Model, invert_pool_cdf
from sejxl.classical.numerics.moments import compute_moments
from sejxl.classical.numerics.panel import Panel
from sejxl.classical.options import ClassicalOptions, ClassicalSettings
from sejxl.core import limits
from sejxl.core.arrays import Floats
from sejxl.study.declaration import SETTINGS, declare_function
from sejxl.study.loading import StudyInput
from sejxl.tables.levels import format_level

# The means under the two settings of `tails` are both given beyond this relative difference.
MEAN_TOLERANCE = 0.1
BRANCH_DRAWS = 20_000
ALL_EXPERTS = "(all)"


@declare_function("SEJ_HOLDOUT", "elicitation", ANSWERS, ITEMS, SETTINGS, EXPERTS)
def compare_holdout(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> pd.DataFrame:
    """Shows which pool predicts best: each seed is predicted from the others, by every method.

    Weights are fitted without the predicted seed, and its range is taken without its realisation.
    Experts who left a seed unanswered are excluded. A row is blank if its method gives no expert
    weight for some seed. Ten seeds say little about one study.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `method`; `coverage`, the share of realisations between the outer quantiles;
        `relative_loss`, below 1 where the method predicts better than equal weights; and the
        `calibration` and `information` of the held-out predictions.

    Notes
    -----
    A prediction's loss is Σ max(p·d, (p − 1)·d) over the levels p, with d = realisation − quantile,
    divided by the width of the equal pool's outer interval. `relative_loss` is its mean over the
    seeds, as a ratio to the equal pool's.
    """
    return tabulate_holdout(run_holdout(build_model(study, settings)))


@declare_function("SEJ_AGREEMENT", "elicitation", ANSWERS, ITEMS, SETTINGS, EXPERTS)
def compute_agreement(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> pd.DataFrame:
    """Measures how far the experts agree on each item: near 1 if their intervals are the same, and
    below 0 if they typically do not overlap.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `item` and `agreement`, which is blank for an item with fewer than two answers.

    Notes
    -----
    The mean, over pairs of experts, of (smaller upper quantile − larger lower quantile) / (larger
    upper − smaller lower), in logs for a log item. As in ELICIPY, the n² pairs include each
    expert with themselves, counted as 0, so that the maximum is 1 − 1/n.
    """
    return tabulate_agreement(build_model(study, settings))


@declare_function("SEJ_MEANS", "elicitation", ANSWERS, ITEMS, METHOD, SETTINGS, EXPERTS)
def compute_means(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> pd.DataFrame:
    """Gives the mean and standard deviation of the decision maker's distribution for every item.

    A mean depends on the tails, which no expert stated. Where the setting `tails` changes it by
    more than a tenth, both means are given.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `item`; `mean` and `sd` under the current `tails`; and, where they differ,
        `mean_panel_tails` and `mean_weighted_tails`.

    Notes
    -----
    The moments are exact integrals of the piecewise-uniform (for a log item, log-uniform) pool.
    """
    return tabulate_means(build_model(study, settings))


@declare_function(
    "SEJ_EXPERT_GROUPS", "elicitation", ANSWERS, ITEMS, METHOD, LEVELS, SETTINGS, EXPERTS
)
def compare_groups(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> pd.DataFrame:
    """Gives the pooled quantiles of each group of experts, beside those of the whole panel.

    Groups come from the `group` column of the Experts table. A group's quantiles are blank if the
    method gives none of its experts weight.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `item`, `group`, the number of `experts` who answered, then a column for each level.

    Notes
    -----
    A group's result equals that of the study with all other experts switched off.
    """
    return tabulate_groups(build_model(study, settings))


@declare_function("SEJ_BRANCHES", "elicitation", ANSWERS, ITEMS, METHOD, LEVELS, SETTINGS, EXPERTS)
def summarise_branches(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> pd.DataFrame:
    """Gives the quantiles and means of an event tree's branches, as elicited and after they are
    rescaled to sum to their total.

    Branches are the items with the same `branch_of`. The result has no rows if there are none.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `branch_of`, `total`, `item`; a column for each level and the `mean`, as elicited; and the
        same after rescaling, as `rescaled 5%` to `rescaled mean`.

    Notes
    -----
    Each of 20,000 Latin hypercube draws is multiplied by total / Σx, as in ELICIPY. The setting
    `random_seed` fixes the draws.
    """
    return tabulate_branches(build_model(study, settings))


def tabulate_holdout(holdout: Holdout) -> pd.DataFrame:
    scores = ("coverage", "relative_loss", "calibration", "information")
    return pd.DataFrame({"method": holdout.methods} | {x: getattr(holdout, x) for x in scores})


def tabulate_agreement(model: Model) -> pd.DataFrame:
    agreement = compute_agreement_index(model.panel)
    return pd.DataFrame({"item": model.panel.items, "agreement": agreement})


def tabulate_means(model: Model) -> pd.DataFrame:
    moments = {tails: _compute_pool_moments(model, tails) for tails in ("panel", "weighted")}
    mean, sd = moments[model.options.tails]
    means = np.array([moments["panel"][0], moments["weighted"][0]])
    # The second term ignores rounding error in a mean near 0.
    differs = np.abs(means[0] - means[1]) > MEAN_TOLERANCE * np.abs(means).min(axis=0) + 1e-9 * sd
    panel_mean, weighted_mean = np.where(differs, means, np.nan)
    return pd.DataFrame(
        {
            "item": model.panel.items,
            "mean": mean,
            "sd": sd,
            "mean_panel_tails": panel_mean,
            "mean_weighted_tails": weighted_mean,
        }
    )


def tabulate_groups(model: Model) -> pd.DataFrame:
    panel = model.panel
    models = [(ALL_EXPERTS, model)]
    names = sorted({name for groups in panel.groups for name in groups}, key=str.casefold)
    cell_count = (len(names) + 1) * len(panel.items) * len(_get_levels(model))
    limits.check_limit(limits.RESULT_CELLS, cell_count, "quantiles of groups")
    model.require_method(model.options.method)
    for name in names:
        expert_mask = np.array([name in groups for groups in panel.groups])
        subset = panel.select_subset(expert_mask, np.arange(len(panel.items)))
        models.append((name, Model(subset, model.options)))
    return _stack_by_item(
        [_tabulate_pool(x, _get_levels(model), {"group": name}) for name, x in models]
    )


def tabulate_rounds(rounds: Sequence[tuple[int, Panel]], options: ClassicalOptions) -> pd.DataFrame:
    """Return each target's pool and agreement after each round, and the shift of its median.

    The shift is signed, and is a share of the previous round's outer interval.
    """
    final = Model(rounds[-1][1], options)
    outer_levels = np.array([final.panel.levels[0], 0.5, final.panel.levels[-1]])
    tables, previous = [], np.full((len(final.panel.items), 3), np.nan)
    for number, panel in rounds:
        model = Model(panel, options)
        table = _tabulate_pool(model, _get_levels(final), {"round": number})
        current = to_scale(_compute_quantiles_or_blank(model, outer_levels), panel.log)
        widths = previous[:, 2] - previous[:, 0]
        table["shift"] = (current[:, 1] - previous[:, 1]) / np.where(widths > 0, widths, np.nan)
        table["agreement"] = compute_agreement_index(panel)
        tables.append(table[~panel.seeds])
        previous = current
    return _stack_by_item(tables)


def tabulate_branches(model: Model) -> pd.DataFrame:
    panel, nodes, levels = model.panel, list_nodes(model.panel), _get_levels(model)
    indices = [index for node in nodes for index in node.item_indices]
    table = tabulate_quantiles(model).iloc[indices].reset_index(drop=True)
    table.insert(0, "branch_of", [node.name for node in nodes for _ in node.item_indices])
    table.insert(1, "total", [node.total for node in nodes for _ in node.item_indices])
    table["mean"] = _compute_pool_moments(model, model.options.tails)[0][indices]
    knots, cumulative = model.compute_cdf_knots(model.options.method)
    rng = np.random.default_rng(model.options.random_seed)
    strata, summaries = (
        (np.arange(BRANCH_DRAWS) + 0.5) / BRANCH_DRAWS,
        [np.empty((0, len(levels) + 1))],
    )
    for node in nodes:
        items = np.array(node.item_indices)
        probabilities = rng.permuted(np.tile(strata, (len(items), 1)), axis=1).T
        node_panel = panel.select_subset(np.arange(len(panel.experts)), items)
        draws = invert_pool_cdf(knots[items], cumulative[items], node_panel, probabilities)
        summaries.append(
            np.column_stack([np.quantile(draws, levels, axis=0).T, draws.mean(axis=0)])
        )
    names = [f"rescaled {name}" for name in (*map(format_level, levels), "mean")]
    return pd.concat([table, pd.DataFrame(np.vstack(summaries), columns=names)], axis=1)


def _compute_pool_moments(model: Model, tails: str) -> tuple[Floats, Floats]:
    knots, cumulative = model.compute_cdf_knots(model.options.method, tails)
    bounds = scale_bounds(model.panel)
    return compute_moments(knots.clip(bounds[:, :1], bounds[:, 1:]), cumulative, model.panel.log)


def _get_levels(model: Model) -> Floats:
    return np.array(model.options.levels or model.panel.levels)


def _compute_quantiles_or_blank(model: Model, levels: Floats) -> Floats:
    if model.get_method_error(model.options.method):
        return np.full((len(model.panel.items), len(levels)), np.nan)
    return model.compute_quantiles(model.options.method, levels)


def _tabulate_pool(model: Model, levels: Floats, label: dict[str, object]) -> pd.DataFrame:
    quantiles = _compute_quantiles_or_blank(model, levels)
    columns = {"item": model.panel.items, **label, "experts": model.panel.answered.sum(axis=0)}
    return pd.DataFrame(columns | dict(zip(map(format_level, levels), quantiles.T, strict=True)))


def _stack_by_item(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
