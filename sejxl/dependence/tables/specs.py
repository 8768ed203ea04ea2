"""The tables of a dependence study. Arcs, Matrices and Reference accept each other's layouts."""

from dataclasses import replace
from functools import partial

from sejxl.classical.tables.specs import EXPERTS
from sejxl.core.errors import Problem
from sejxl.dependence.numerics.network import Arc
from sejxl.dependence.tables.columns import ARC_COLUMNS, MATRIX_COLUMNS
from sejxl.dependence.tables.layouts import arc_list, matrix, observations
from sejxl.io.grid import Grid
from sejxl.tables.context import ReadContext
from sejxl.tables.layout import (
    Diagnosis,
    Layout,
    TableSpec,
    describe_missing_columns,
    find_likely_header,
    suggest_columns,
)
from sejxl.tables.mapping import describe_mapping

_ARC_LIST = Layout("a row for each arc", arc_list.match_arcs, arc_list.read_arc_list)
_ESTIMATE_LAYOUTS = (
    _ARC_LIST,
    Layout("a matrix", matrix.match_labelled_matrix, matrix.read_labelled_matrix),
    Layout("a matrix without row names", matrix.match_bare_matrix, matrix.read_bare_matrix),
)
_OBSERVATION_LIST = Layout(
    "a row for each observation", observations.match_observations, observations.read_observations
)


def _diagnose_estimates(grid: Grid, context: ReadContext) -> Diagnosis:
    header = find_likely_header(grid, ARC_COLUMNS, context)
    if "child" in header or "parent" in header or ("method" in header and "answer" in header):
        missing = [name for name in Arc._fields if name not in header]
        problem = describe_missing_columns(
            header, "Arcs", missing, suggest_columns(header, missing)
        )
        return Diagnosis(len(Arc._fields) - len(missing), problem)
    message = (
        "this is neither arcs, under the header child, parent, method and answer, nor a matrix "
        "with the same names across the top and down the side."
    )
    return Diagnosis(0, Problem("error", grid.name, message))


def _diagnose_further_sheet(table_name: str, grid: Grid, context: ReadContext) -> Diagnosis:
    """Any grid matches as observations, so only a similar sheet that is not read gets here."""
    remedy = describe_mapping({grid.name: table_name})
    message = f"is not read. To read it as part of {table_name}, add {remedy}."
    return Diagnosis(0, Problem("error", grid.name, message))


ARCS = TableSpec(
    "Arcs",
    ("Arc",),
    is_main=True,
    columns=ARC_COLUMNS,
    required=Arc._fields,
    layouts=_ESTIMATE_LAYOUTS,
    is_certain=lambda header: "child" in header and "parent" in header,
    diagnose=_diagnose_estimates,
    person_column="expert",
    subject_column="question",
    person_sheets_require=("Reference", "Observations"),
)
MATRICES = replace(
    ARCS,
    name="Matrices",
    synonyms=("Matrix",),
    columns=MATRIX_COLUMNS,
    required=(),
    is_certain=matrix.has_correlations,
)
# Any numbers could be observations, so only its name or a mapping makes a sheet one of these.
REFERENCE = TableSpec(
    "Reference",
    ("References",),
    columns=MATRIX_COLUMNS,
    layouts=(
        *_ESTIMATE_LAYOUTS,
        replace(_OBSERVATION_LIST, match=observations.match_reference_observations),
    ),
    is_certain=lambda header: False,
    diagnose=partial(_diagnose_further_sheet, "Reference"),
)
OBSERVATIONS = replace(
    REFERENCE,
    name="Observations",
    synonyms=("Observation",),
    layouts=(_OBSERVATION_LIST,),
    diagnose=partial(_diagnose_further_sheet, "Observations"),
)
TABLES = (ARCS, MATRICES, REFERENCE, OBSERVATIONS, EXPERTS)

# The argument `network` of SEJ_ARCS, which needs no answers.
QUESTIONS = replace(
    ARCS,
    layouts=(replace(_ARC_LIST, read=partial(arc_list.read_arc_list, required=Arc._fields[:3])),),
)
