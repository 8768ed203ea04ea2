"""The cell functions that convert arcs to matrices and back."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sejxl.core.errors import InputError, Problems
from sejxl.core.limits import RESULT_CELLS, check_limit
from sejxl.dependence.numerics.matrix import Correlations, to_rank
from sejxl.dependence.numerics.network import (
    Arc,
    Network,
    compute_answers,
    iter_with_earlier_parents,
)
from sejxl.dependence.numerics.pooling import compute_divergence, to_distance
from sejxl.dependence.tables.arcs import Questionnaire, validate_arcs
from sejxl.dependence.tables.columns import MODELS
from sejxl.dependence.tables.estimates import require_correlations
from sejxl.dependence.tables.reader import describe_mismatch, read_estimates, read_single_matrix
from sejxl.dependence.tables.specs import QUESTIONS
from sejxl.dependence.wording import format_question
from sejxl.io.cells import format_cell, normalise_word, suggest_name
from sejxl.io.grid import Grid
from sejxl.study.declaration import Argument, declare_function, read_single_value, to_grid
from sejxl.study.loading import StudyInput, resolve_study
from sejxl.study.model import Study
from sejxl.tables.context import ReadContext
from sejxl.tables.ids import normalise_id
from sejxl.tables.layout import read_table


def require_grid(value: object, name: str) -> Grid:
    """Convert a cell or Python argument to a non-empty grid."""
    grid = to_grid(value, f"The argument {name}")
    if grid.is_empty:
        raise InputError.from_location(grid.name, "this is empty.")
    return grid


def declare_grid_argument(name: str, help: str, *, required: bool = False) -> Argument:
    """Declare an argument that the function parses itself, through `require_grid`."""
    return Argument(name, help, required, read=lambda grid: grid)


ARCS = Argument(
    "arcs", "The Arcs table with its header: child, parent, method and answer.", True, "Arcs"
)
MATRICES = Argument("matrices", "Stacked matrices of further experts.", table="Matrices")
MATRIX = "A rank correlation matrix with its names, or the arcs of one network."
_EXAMPLE = [["", "A", "B", "C"], ["A", 1, 0.6, 0.5], ["B", 0.6, 1, 0.1], ["C", 0.5, 0.1, 1]]


@declare_function(
    "SEJ_CORRELATION",
    "dependence",
    ARCS,
    declare_grid_argument("expert", "Whose matrix to give, where the table has several experts."),
    declare_grid_argument("model", "seed or target, where the table has both."),
    MATRICES,
)
def correlation(study: StudyInput, *, expert: object = None, model: object = None) -> pd.DataFrame:
    """The rank correlation matrix that a network's answers imply, under the normal copula.

    Several networks give stacked matrices; those without any answer are left out.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        A DataFrame is the Arcs table.
    expert : str, optional
        Selects one expert's networks.
    model : {"seed", "target"}, optional
        Selects one model.

    Returns
    -------
    DataFrame
        `variable` and a column per variable; for several networks, `expert` and `model` in front.

    Notes
    -----
    A rank correlation r corresponds to the normal correlation 2 sin(πr/6), and a conditional rank
    correlation to the partial correlation by the same formula.
    """
    selected = resolve_study(study, {}, "Arcs").read_validated(read_estimates)
    if model is not None:
        model_name = read_model_name(require_grid(model, "model"))
        selected = [estimate for estimate in selected if estimate.model == model_name]
    if expert is not None:
        name = normalise_id(read_single_value(require_grid(expert, "expert")))
        known = [estimate.expert for estimate in selected]
        selected = [
            estimate for estimate in selected if estimate.expert.casefold() == name.casefold()
        ]
        if not selected:
            raise InputError.from_location(
                "Arcs", f"expert {name} has no such model.{suggest_name(name, known)}"
            )
    if not selected:
        raise InputError.from_location("Arcs", "there are no arcs for this model yet.")
    matrices = require_correlations(
        [estimate for estimate in selected if estimate.is_started] or selected
    )
    if len(selected) == 1:
        return tabulate_matrix(matrices[0])
    return tabulate_matrices(
        [(estimate.expert, estimate.model) for estimate in selected if estimate.is_started],
        matrices,
    )


@declare_function("SEJ_BOUNDS", "dependence", ARCS)
def bounds(study: StudyInput) -> pd.DataFrame:
    """The feasible range of each answer, given the answers before it, and what the answer implies.

    The range excludes its ends. It is also given for each child's first unanswered row, unless
    that depends on missing answers about its parents.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        A DataFrame is the Arcs table.

    Returns
    -------
    DataFrame
        `child`, `parent`, `lower`, `upper`, `conditional`, `rank`; for several networks also
        `expert` and `model`.

    Notes
    -----
    The bounds are the answers at partial correlations of -1 and 1.
    """
    networks = resolve_study(study, {}, "Arcs").read_validated(_read_networks)
    Problems(
        problem for estimate in networks for problem in estimate.arc_errors.values()
    ).raise_errors()
    return tabulate_bounds(networks)


@declare_function("SEJ_QUESTIONS", "dependence", ARCS)
def questions(study: StudyInput) -> pd.DataFrame:
    """Each row of the Arcs table as a question in words, with the range of feasible answers.

    The rows line up with the table's, so the formula belongs beside its header. The status is
    `ok`, `next`, `waiting` (for other answers), `infeasible`, or `error` with the cause in place
    of the question; an error does not affect the other rows.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        A DataFrame is the Arcs table.

    Returns
    -------
    DataFrame
        `lower`, `upper`, `status`, `question`.

    Notes
    -----
    The ranges are those of `SEJ_BOUNDS`.
    """
    study, rows_by_index = resolve_study(study, {}, "Arcs"), {}
    networks, table = study.read_validated(_read_networks), study.get_table("Arcs", Problems())
    assert table is not None
    # Stacked sheets have no common row numbers.
    offsets = table.row_offsets if len(study.tables["Arcs"]) == 1 else range(len(table))
    for network in networks:
        pairs = zip(
            iter_with_earlier_parents(network.arcs), network.solution.get_bounds(), strict=True
        )
        for index, ((arc, earlier), (lower, upper)) in enumerate(pairs):
            status, text = "ok", format_question(arc, earlier)
            if index in network.solution.error_messages and not math.isnan(lower):
                status = "infeasible"
            elif problem := network.arc_errors.get(index):
                status, text = "error", problem.sentence
            elif math.isnan(lower):
                status = "waiting"
            elif math.isnan(arc.answer):
                status = "next"
            rows_by_index[offsets[network.rows[index]]] = (lower, upper, status, text)
    blank = (math.nan, math.nan, "", "")
    rows = [rows_by_index.get(row, blank) for row in range(max(rows_by_index, default=-1) + 1)]
    return pd.DataFrame(rows, columns=["lower", "upper", "status", "question"])


@declare_function(
    "SEJ_ARCS",
    "dependence",
    declare_grid_argument("matrix", MATRIX, required=True),
    declare_grid_argument(
        "network", "An Arcs table whose questions are to be answered; its answers are ignored."
    ),
    example={"matrix": _EXAMPLE},
)
def arcs(matrix: object, network: object = None) -> pd.DataFrame:
    """The answers that agree with a matrix, as an Arcs table.

    Without a network, every variable has all earlier ones as parents, the method is `conditional`,
    and the arcs reproduce the matrix. A sparser network reproduces it only if the matrix has the
    independences that the network implies.

    Parameters
    ----------
    matrix : DataFrame or rows
        A rank correlation matrix with its names, or the arcs of one network.
    network : DataFrame or rows, optional
        An Arcs table with the questions; its answers are ignored.

    Returns
    -------
    DataFrame
        `child`, `parent`, `method`, `answer`.

    Notes
    -----
    This is the inverse of `SEJ_CORRELATION`.
    """
    correlations = read_single_matrix(require_grid(matrix, "matrix"))
    names = correlations.variables
    questions_asked: Sequence[Arc] = [
        Arc(child, parent, "conditional", math.nan)
        for index, child in enumerate(names)
        for parent in names[:index]
    ]
    if network is not None:
        grid = require_grid(network, "network")
        questions_asked = _read_questions(grid)
        used = dict.fromkeys(name for arc in questions_asked for name in arc[:2])
        if not set(map(str.casefold, used)) <= set(map(str.casefold, names)):
            raise InputError.from_location(
                grid.name, describe_mismatch(list(used), names, "the matrix") or ""
            )
    answer_values = compute_answers(correlations, Network(questions_asked))
    rows = [
        arc._replace(answer=answer)
        for arc, answer in zip(questions_asked, answer_values, strict=True)
    ]
    return pd.DataFrame(rows, columns=list(Arc._fields))


@declare_function(
    "SEJ_HELLINGER",
    "dependence",
    declare_grid_argument("first", MATRIX, required=True),
    declare_grid_argument(
        "second", "Another, with the same variables in any order.", required=True
    ),
    example={"first": _EXAMPLE, "second": [_EXAMPLE[0], ["A", 1], ["B", 0, 1], ["C", 0, 0, 1]]},
)
def hellinger(first: object, second: object) -> float:
    """The Hellinger distance between two rank correlation matrices: 0 if equal, at most 1.

    Variables are matched by name or, where neither matrix has names, by position.

    Parameters
    ----------
    first, second : DataFrame, array or rows
        A rank correlation matrix, or the arcs of one network.

    Returns
    -------
    float
        The distance d.

    Notes
    -----
    d = √(1 − det(A)^¼ det(B)^¼ / det((A + B)/2)^½).
    """
    grid = require_grid(second, "second")
    one, other = read_single_matrix(require_grid(first, "first")), read_single_matrix(grid)
    if problem := describe_mismatch(other.variables, one.variables, "the first matrix"):
        raise InputError.from_location(grid.name, problem)
    return float(to_distance(compute_divergence(one.rank, other.select_variables(one.variables))))


def tabulate_matrix(matrix: Correlations) -> pd.DataFrame:
    # An explicit dtype: for a small network, inferring it takes longer than solving the network.
    names = pd.Index(matrix.variables, dtype=object)
    frame = pd.DataFrame(matrix.rank, columns=names)
    frame.insert(0, "variable", names, allow_duplicates=True)
    return frame


def tabulate_matrices(
    owners: Sequence[tuple[str, str]], matrices: Sequence[Correlations]
) -> pd.DataFrame:
    """Stack matrices under one header, in the layout of the Matrices table."""
    names = list(dict.fromkeys(name for matrix in matrices for name in matrix.variables))
    labels = [
        (*owner, name)
        for owner, matrix in zip(owners, matrices, strict=True)
        for name in matrix.variables
    ]
    check_limit(RESULT_CELLS, len(labels) * len(names), "cells of stacked matrices")
    index_by_name = {name: index for index, name in enumerate(names)}
    values, start_row = np.full((len(labels), len(names)), np.nan), 0
    for matrix in matrices:
        values[
            start_row : start_row + len(matrix.rank), [index_by_name[x] for x in matrix.variables]
        ] = matrix.rank
        start_row += len(matrix.rank)
    label_frame = pd.DataFrame(labels, columns=["expert", "model", "variable"])
    return pd.concat([label_frame, pd.DataFrame(values, columns=names)], axis=1)


def tabulate_bounds(networks: Sequence[Questionnaire]) -> pd.DataFrame:
    """Return one row per arc, in the order of the table."""
    order = np.argsort([row for x in networks for row in x.rows])
    labels = [(*arc[:2], x.expert, x.model) for x in networks for arc in x.arcs]
    bounds = [pair for x in networks for pair in x.solution.get_bounds()]
    implied = [
        pair
        for x in networks
        for pair in zip(x.solution.partials, x.solution.pearsons, strict=True)
    ]
    child, parent, expert, model = np.array(labels, object).reshape(-1, 4)[order].T
    lower, upper = np.reshape(bounds, (-1, 2))[order].T
    conditional, rank = to_rank(np.reshape(implied, (-1, 2))[order].T)
    columns = {"child": child, "parent": parent, "lower": lower, "upper": upper}
    columns |= {"conditional": conditional, "rank": rank}
    return pd.DataFrame(columns | ({"expert": expert, "model": model} if len(networks) > 1 else {}))


def read_model_name(grid: Grid) -> str:
    value = read_single_value(grid)
    if normalise_word(value) not in MODELS:
        raise InputError.from_location(
            grid.name, f"the model must be seed or target, not {format_cell(value)}."
        )
    return normalise_word(value)


def _read_networks(study: Study, problems: Problems) -> list[Questionnaire]:
    study.require_table("Arcs")
    table = study.get_table("Arcs", problems)
    if table is not None and "child" not in table:
        raise InputError.from_location(table.source, "arcs are needed here, not a matrix.")
    return [] if table is None else validate_arcs(table, problems)


def _read_questions(grid: Grid) -> Sequence[Arc]:
    context, problems = ReadContext(), Problems()
    table = read_table(QUESTIONS, [grid], context)
    networks = validate_arcs(table.with_columns({"answer": [None] * len(table)}), problems)
    problems += [error for network in networks for error in network.errors]
    problems.raise_errors()
    if len(networks) != 1:
        raise InputError.from_location(
            grid.name, f"one network is needed here, not {len(networks)}."
        )
    return networks[0].arcs
