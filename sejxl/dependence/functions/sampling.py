"""Samples of the target items, for a Monte Carlo model."""

from typing import Unpack

import numpy as np
import pandas as pd

from sejxl.classical.functions.arguments import ANSWERS, EXPERTS, ITEMS, METHOD
from sejxl.classical.limits import DRAWS
from sejxl.classical.numerics.model import compute_pool_values
from sejxl.classical.options import ClassicalOptions, ClassicalSettings
from sejxl.classical.tables.reader import read_panel
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_list
from sejxl.core.limits import RESULT_CELLS, check_limit
from sejxl.dependence.functions.networks import declare_grid_argument, require_grid
from sejxl.dependence.numerics.matrix import Correlations
from sejxl.dependence.numerics.sampling import draw_probabilities
from sejxl.dependence.tables.reader import read_single_matrix
from sejxl.io.cells import format_cell, suggest_name
from sejxl.io.grid import Grid
from sejxl.study.declaration import SETTINGS, declare_function, read_single_value
from sejxl.study.loading import StudyInput, resolve_study
from sejxl.tables.numbers import read_grid_numbers


@declare_function(
    "SEJ_SAMPLE",
    "elicitation",
    ANSWERS,
    ITEMS,
    declare_grid_argument("count", "How many draws to make.", required=True),
    METHOD,
    declare_grid_argument(
        "matrix", "Rank correlations among target items, such as SEJ_POOL_CORRELATION gives."
    ),
    SETTINGS,
    EXPERTS,
    example={"count": 10},
)
def sample(
    study: StudyInput,
    count: object,
    *,
    matrix: object = None,
    **settings: Unpack[ClassicalSettings],
) -> pd.DataFrame:
    """Random draws from the decision maker's distributions: a column per target, a row per draw.

    The items in `matrix` are joined by the normal copula with those rank correlations; all others
    are independent. The setting `random_seed` fixes the draws, and a larger count keeps the first
    ones. An item that no expert with weight answered is blank. The branches of one event are
    rescaled in each draw to sum to their total, which alters their correlations.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        A DataFrame is the Answers table.
    count : int
        The number of draws.
    matrix : DataFrame or rows, optional
        Rank correlations among target items, with their names.
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        A column per target item.

    Notes
    -----
    Correlated normal scores are mapped through the decision maker's quantile functions.
    """
    study = resolve_study(study, settings, "Answers")
    panel, draw_count = read_panel(study), _read_draw_count(require_grid(count, "count"))
    check_limit(RESULT_CELLS, draw_count * len(panel.items), "draws times items")
    targets = [item for item, seed in zip(panel.items, panel.seeds, strict=True) if not seed]
    if not targets:
        raise InputError.from_location(
            "Items", "there is no target to sample: every item has a realisation."
        )
    correlated_indices, rank = [], np.eye(0)
    if matrix is not None:
        grid = require_grid(matrix, "matrix")
        correlations = read_single_matrix(grid)
        correlated_indices = _find_target_indices(correlations, targets, grid.name)
        rank = correlations.select_variables([targets[index] for index in correlated_indices])
    options = study.get_options(ClassicalOptions)
    probabilities = np.full((draw_count, len(panel.items)), 0.5, order="F")
    probabilities[:, ~panel.seeds] = draw_probabilities(
        draw_count,
        len(targets),
        options.random_seed,
        correlated_indices,
        rank,
    )
    values = compute_pool_values(panel, options, probabilities)
    return pd.DataFrame(values[:, ~panel.seeds], columns=targets)


def _read_draw_count(grid: Grid) -> int:
    value = read_single_value(grid)
    count = float(np.nansum(read_grid_numbers(grid)))
    if count < 1 or not count.is_integer():
        raise InputError.from_location(
            grid.name, f"count must be a whole number from 1, not {format_cell(value)}."
        )
    check_limit(DRAWS, int(count), "draws")
    return int(count)


def _find_target_indices(
    correlations: Correlations, targets: list[str], location: str
) -> list[int]:
    """Return the sorted indices of the matrix's variables in `targets`."""
    index_by_name = {name.casefold(): index for index, name in enumerate(targets)}
    if unknown := [name for name in correlations.variables if name.casefold() not in index_by_name]:
        raise InputError.from_location(
            location,
            f"the variables do not match the target items: the matrix has {format_list(unknown)}, "
            f"and the targets are {format_list(targets)}.{suggest_name(unknown[0], targets)}",
        )
    return sorted(index_by_name[name.casefold()] for name in correlations.variables)
