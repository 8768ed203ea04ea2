"""The cell functions that compare elicitation methods."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sejxl.core.errors import InputError, Problems
from sejxl.core.limits import check_limit
from sejxl.dependence import limits
from sejxl.dependence.functions.dcalibration import PANEL
from sejxl.dependence.functions.networks import declare_grid_argument, require_grid
from sejxl.dependence.numerics import comparison, scales
from sejxl.dependence.numerics.network import Network, compute_answers, iter_with_earlier_parents
from sejxl.dependence.numerics.pooling import to_distance
from sejxl.dependence.options import DependenceSettings
from sejxl.dependence.tables.reader import read_dependence
from sejxl.study.declaration import declare_function
from sejxl.study.loading import StudyInput, resolve_study
from sejxl.tables.context import ReadContext
from sejxl.tables.extraction import extract_table
from sejxl.tables.headers import iter_headers
from sejxl.tables.ids import get_natural_sort_key, normalise_id


@declare_function("SEJ_ARC_ERRORS", "dependence", *PANEL)
def arc_errors(study: StudyInput, **settings: Unpack[DependenceSettings]) -> pd.DataFrame:
    """How far each conditional rank correlation of the seed model is from the reference's.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        The experts' Arcs or Matrices, with Reference or Observations.
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `expert`, `child`, `parent`, `group` (the Arcs table's column of that name, or else the
        method), `given` (the number of earlier parents), `conditional`, `reference`, `error`.

    Notes
    -----
    `error` is the absolute difference between `conditional` and `reference`.
    """
    dependence = resolve_study(study, settings, "Arcs").read_validated(read_dependence)
    reference, rows = dependence.panel.require_reference(), []
    for network in dependence.questionnaires:
        if network.model != "seed":
            continue
        conditional_network = Network([arc._replace(method="conditional") for arc in network.arcs])
        reference_answers = compute_answers(reference, conditional_network)
        for arc_index, (arc, earlier) in enumerate(iter_with_earlier_parents(network.arcs)):
            elicited = scales.CONDITIONAL.to_answer(network.solution.partials[arc_index])
            labels = network.expert, *arc[:2], network.groups[arc_index] or arc.method
            rows.append(
                (
                    *labels,
                    len(earlier),
                    elicited,
                    reference_answers[arc_index],
                    abs(elicited - reference_answers[arc_index]),
                )
            )
    columns = ["expert", "child", "parent", "group", "given", "conditional", "reference", "error"]
    return pd.DataFrame(rows, columns=columns)


@declare_function("SEJ_METHOD_TEST", "dependence", *PANEL)
def method_test(study: StudyInput, **settings: Unpack[DependenceSettings]) -> pd.DataFrame:
    """Tests whether one way of asking gives smaller errors than another.

    The measure is `error`, with a value for each row of SEJ_ARC_ERRORS, or `distance`, with one
    for each expert whose arcs are all in one group. The test `trend` is the correlation of the
    error with the number of earlier parents.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        The experts' Arcs or Matrices, with Reference or Observations.
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `measure`, then the columns of SEJ_GROUP_TEST.

    References
    ----------
    Morales-Nápoles, Hanea and Worm, *Experimental results about the assessments of conditional
    rank correlations by experts*.
    """
    study = resolve_study(study, settings, "Arcs")
    errors, panel = arc_errors(study), study.read_validated(read_dependence).panel
    if errors.empty:
        raise InputError.from_location(
            "Arcs", "methods are compared on a seed model that is given as arcs."
        )
    names = sorted(set(errors["group"]), key=get_natural_sort_key)
    groups = {name: errors[errors["group"] == name] for name in names}
    distances = pd.Series(
        to_distance(panel.compute_divergences()), panel.get_matrices("seed").experts
    )
    single_group_experts = errors.drop_duplicates(["expert", "group"]).drop_duplicates(
        "expert", keep=False
    )
    by_expert = {
        name: single_group_experts.loc[single_group_experts["group"] == name, "expert"]
        for name in names
    }
    outcomes = {
        "error": [
            *_compare_nonempty_groups({name: rows["error"] for name, rows in groups.items()}),
            *(
                comparison.compute_trend(name, rows["error"].to_numpy(), rows["given"].to_numpy())
                for name, rows in groups.items()
            ),
        ],
        "distance": _compare_nonempty_groups(
            {name: distances[experts] for name, experts in by_expert.items()}
        ),
    }
    rows = [
        (measure, *outcome) for measure, statistics in outcomes.items() for outcome in statistics
    ]
    return pd.DataFrame(rows, columns=["measure", *comparison.GroupStatistic._fields])


@declare_function(
    "SEJ_GROUP_TEST",
    "dependence",
    declare_grid_argument(
        "groups", "A column of values for each group, under the group's name.", required=True
    ),
    example={"groups": [["cpe", "rrc"], [0.41, 0.22], [0.35, 0.31], [0.52, 0.18]]},
)
def group_test(groups: object) -> pd.DataFrame:
    """Compares groups of values, such as errors from several studies: ANOVA, Tukey and KS.

    The tests are `mean` for each group, `anova` (F), and for each pair `tukey` (the difference of
    the means) and `ks`.

    Parameters
    ----------
    groups : DataFrame or rows
        A column of values for each group, under the group's name.

    Returns
    -------
    DataFrame
        `test`, `groups`, `size`, `statistic`, `p_value`.

    Notes
    -----
    The tests are `f_oneway`, `tukey_hsd` and `ks_2samp` of `scipy.stats`.
    """
    grid, context = require_grid(groups, "groups"), ReadContext()
    header = next((x for x in iter_headers(grid, {}, context) if len(x.free_indices) > 1), None)
    if header is None:
        raise InputError.from_location(
            grid.name, "at least two groups are needed, a column for each."
        )
    columns = {normalise_id(header.labels[index]): index for index in header.free_indices}
    if len(columns) < len(header.free_indices) or not all(map(_has_letter, columns)):
        raise InputError.from_location(
            header.locate_column(), "each column needs a distinct name as its header."
        )
    problems = Problems()
    values = extract_table(header.with_columns(columns), context).read_numbers(
        list(columns), problems
    )
    problems.raise_errors()
    outcomes = _compare_nonempty_groups(dict(zip(columns, values.T, strict=True)))
    return pd.DataFrame(outcomes, columns=list(comparison.GroupStatistic._fields))


def _has_letter(name: str) -> bool:
    return any(map(str.isalpha, name))


def _compare_nonempty_groups(groups: Mapping[str, ArrayLike]) -> list[comparison.GroupStatistic]:
    """Drop NaN values and empty groups, and sort so that row order has no effect."""
    check_limit(limits.GROUPS, len(groups), "groups to compare")
    arrays = {name: np.asarray(values, dtype=float) for name, values in groups.items()}
    nonempty = {name: np.sort(values[~np.isnan(values)]) for name, values in arrays.items()}
    return list(
        comparison.compare_groups(
            {name: sample for name, sample in nonempty.items() if len(sample)}
        )
    )
