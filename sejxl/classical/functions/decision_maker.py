"""The Classical Model's cell functions: scores, weights and the decision maker."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sejxl.classical.functions.arguments import ANSWERS, EXPERTS, ITEMS, METHOD
from sejxl.classical.numerics.model import Model
from sejxl.classical.options import ClassicalOptions, ClassicalSettings
from sejxl.classical.tables.reader import read_panel
from sejxl.core import limits
from sejxl.core.arrays import Floats
from sejxl.core.errors import InputError
from sejxl.io.cells import suggest_name
from sejxl.output.values import ResultColumns, return_frame
from sejxl.study.declaration import SETTINGS, Argument, declare_function, read_single_value
from sejxl.study.loading import StudyInput, resolve_study
from sejxl.tables.ids import normalise_id
from sejxl.tables.levels import format_level
from sejxl.tables.numbers import read_grid_numbers

LEVELS = Argument(
    "levels",
    'The quantile levels, as a range or as text such as "10% 50% 90%". Default: those elicited.',
    setting="levels",
)
ITEM = Argument("item", "The item's id.", required=True, read=read_single_value)
VALUES = Argument(
    "values",
    "A value or a range of values, in the item's units.",
    required=True,
    read=read_grid_numbers,
)


def build_model(source: StudyInput, settings: Mapping[str, object]) -> Model:
    study = resolve_study(source, settings, "Answers")
    return Model(read_panel(study), study.get_options(ClassicalOptions))


@declare_function("SEJ_SCORES", "elicitation", ANSWERS, ITEMS, SETTINGS, EXPERTS)
@return_frame
def scores(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> ResultColumns:
    """Scores each expert on the seeds: how well calibrated and how informative they are.

    An expert who answered no seed has only `information_all`.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `expert`; `seeds` answered; `calibration`, the p-value of the realisations under the
        expert's quantiles; `information` on the seeds; `information_all`, on all items; and
        `combined`, calibration times information.

    Notes
    -----
    With p the bins' probabilities, s the shares of realisations in them and w their relative
    widths, calibration is P(χ² > 2·N·Σ s·ln(s/p)) and information is Σ p·ln(p/w) (Cooke 1991).
    """
    return build_score_columns(build_model(study, settings))


@declare_function("SEJ_WEIGHTS", "elicitation", ANSWERS, ITEMS, METHOD, SETTINGS, EXPERTS)
def weights(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> pd.DataFrame:
    """Gives each expert's weight in the decision maker, by Cooke's Classical Model.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `expert`, `calibration`, `information`, `combined` and `weight`, which sums to 1. The item
        methods give a column for each item in place of `weight`, blank where the total is 0.

    Notes
    -----
    A global weight is proportional to calibration times information, and 0 for a calibration
    below the cut-off. Item weights use the information on that item (Cooke 1991).
    """
    return tabulate_weights(build_model(study, settings))


@declare_function("SEJ_COMPARE", "elicitation", ANSWERS, ITEMS, SETTINGS, EXPERTS)
@return_frame
def compare(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> ResultColumns:
    """Scores the decision maker of each weighting method as if it were an expert.

    The rows are Cooke's methods, `user` if the Experts table has weights, and the selected
    `method` if it is another. A row is blank if the method gives no expert weight.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `method`, `cutoff`, `calibration`, `information`, `information_all`, `combined`.

    Notes
    -----
    The scores are those of `scores`, on the seeds that also set the weights (Cooke 1991).
    """
    return build_comparison_columns(build_model(study, settings))


@declare_function("SEJ_QUANTILES", "elicitation", ANSWERS, ITEMS, METHOD, LEVELS, SETTINGS, EXPERTS)
def quantiles(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> pd.DataFrame:
    """Gives the decision maker's quantiles for every item: the panel's pooled answer.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `item`, then a column for each level, in the item's units; blank for an item that no
        expert with weight answered.

    Notes
    -----
    The quantiles invert F = Σ w·Fₑ, the mixture of the experts' piecewise-uniform distributions.
    """
    return tabulate_quantiles(build_model(study, settings))


@declare_function(
    "SEJ_CDF",
    "elicitation",
    ANSWERS,
    ITEMS,
    ITEM,
    VALUES,
    METHOD,
    SETTINGS,
    EXPERTS,
    example={"item": "T1", "values": [[3000], [5000]]},
)
def cdf(
    study: StudyInput, item: object, values: ArrayLike, **settings: Unpack[ClassicalSettings]
) -> Floats:
    """Gives the decision maker's probability that an item does not exceed each value.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    item : str
        The item's id.
    values : array_like
        Values in the item's units.
    **settings
        Overrides of the study's settings.

    Returns
    -------
    ndarray
        Probabilities in the shape of `values`, with a blank for a blank.

    Notes
    -----
    F(x) = Σ w·Fₑ(x), with Fₑ linear between an expert's quantiles (in logs for a log item).
    """
    model = build_model(study, settings)
    name, items = normalise_id(item), model.panel.items
    folded_names = [item_id.casefold() for item_id in items]
    if name.casefold() not in folded_names:
        raise InputError.from_location("", f"there is no item {name}.{suggest_name(name, items)}")
    try:
        points = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError.from_location("values", "these must be numbers.") from None
    result = model.compute_cdf(
        model.options.method, folded_names.index(name.casefold()), points.ravel()
    )
    return result.reshape(points.shape)


def build_score_columns(model: Model) -> ResultColumns:
    result = model.expert_scores
    return {
        "expert": model.panel.experts,
        "seeds": model.seeds_answered,
        "calibration": result.calibration,
        "information": result.information,
        "information_all": result.information_all,
        "combined": result.combined,
    }


tabulate_scores = return_frame(build_score_columns)


def tabulate_weights(model: Model) -> pd.DataFrame:
    method_weights, result = model.get_weights(model.options.method), model.expert_scores
    columns = {
        "expert": model.panel.experts,
        "calibration": result.calibration,
        "information": result.information,
        "combined": result.combined,
    }
    if not method_weights.by_item:
        return pd.DataFrame(columns | {"weight": model.compute_mean_weights(model.options.method)})
    shares = method_weights.compute_shares(model.distributions)[:, :, 0]
    limits.check_limit(limits.RESULT_CELLS, shares.size, "weights")
    shares = np.where(shares.any(axis=1, keepdims=True), shares, np.nan)
    names = [f"item {name}" if name in columns else name for name in model.panel.items]
    return pd.concat([pd.DataFrame(columns), pd.DataFrame(shares.T, columns=names)], axis=1)


def build_comparison_columns(model: Model) -> ResultColumns:
    methods = model.methods
    result = model.score_methods(methods)
    return {
        "method": methods,
        "cutoff": np.concatenate([model.get_weighting(method).cutoff for method in methods]),
        "calibration": result.calibration,
        "information": result.information,
        "information_all": result.information_all,
        "combined": result.combined,
    }


tabulate_comparison = return_frame(build_comparison_columns)


def tabulate_quantiles(model: Model) -> pd.DataFrame:
    levels = np.array(model.options.levels or model.panel.levels)
    limits.check_limit(limits.RESULT_CELLS, len(levels) * len(model.panel.items), "quantiles")
    values = model.compute_quantiles(model.options.method, levels)
    table = pd.DataFrame(values, columns=[format_level(level) for level in levels])
    table.insert(0, "item", model.panel.items)
    return table
