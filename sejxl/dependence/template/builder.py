"""The dependence template, and its invented example."""

import math
from collections.abc import Sequence

import numpy as np

from sejxl.classical.template.builder import EXPERTS
from sejxl.dependence.numerics.matrix import Correlations
from sejxl.dependence.numerics.network import Arc, Network, compute_answers, solve_network
from sejxl.dependence.numerics.scales import METHODS
from sejxl.dependence.options import DependenceOptions
from sejxl.io.grid import Rows
from sejxl.output.template import (
    CHECK_SHEET,
    WITHOUT_ADDIN,
    Block,
    Column,
    InputSheet,
    LiveSheet,
    Template,
)

# The sizes of live result ranges on hosts without spilling. Each edit redraws them whole.
_ARC_ROW_COUNT = 500
_VARIABLE_COUNT = 50
_EXPERT_COUNT = 50
_STACKED_ROWS, _STACKED_VARIABLES = 200, 20

_READ_ME = [
    (
        "What this workbook does",
        [
            "It turns experts' answers on how quantities move together into rank correlation "
            "matrices, scores each expert on a seed model whose true dependence is known, and "
            "pools their target models with the weights that they have earned."
        ],
    ),
    (
        "How to use it",
        [
            "1. On Arcs, list the arcs of each model for each expert: a row for each child and "
            "parent, with a method. The order of a child's parents is the order of the questions. "
            "A variable without arcs gets a row of its own, with none as its parent.",
            "2. Read each question out from beside its row, and type the answer. The range that "
            "the next answer must lie in appears as you go, and an answer outside it turns orange.",
            "3. An expert who prefers to give a whole matrix does so on Matrices. One triangle is "
            "enough.",
            "4. On Reference, give the true dependence of the seed model: a matrix, arcs, or "
            "observations with a column for each variable. Hide this sheet from the experts.",
            "5. Check lists anything that is wrong. Scores has the weights, and Pool the matrix to "
            "use.",
        ],
    ),
    (
        "The four methods",
        [
            "cpe: the probability that the child is above its median, if this parent and the "
            "earlier ones are all above theirs. For a first parent, 0.5 means independence.",
            "rank: the rank correlation of child and parent, between -1 and 1.",
            "rrc: for the first parent, the rank correlation; for the others, the rank "
            "correlation as a multiple of the first.",
            "conditional: the rank correlation with the earlier parents held fixed.",
        ],
    ),
    WITHOUT_ADDIN,
]
_ABOUT_THE_EXAMPLE = (
    "The example",
    [
        "Six experts judge a river catchment, for which there are records (the seed model), and a "
        "flood that has not yet happened (the target model). The experts, their answers and the "
        "reference are all invented."
    ],
)

# Child, parent and conditional rank correlation.
_EXAMPLE_MODELS = {
    "seed": [
        ("Soil moisture", "Rainfall", 0.6),
        ("River flow", "Rainfall", 0.65),
        ("River flow", "Snowmelt", 0.4),
        ("River flow", "Soil moisture", 0.35),
        ("Turbidity", "River flow", 0.55),
    ],
    "target": [
        ("Duration", "Depth", 0.5),
        ("Damage", "Depth", 0.7),
        ("Damage", "Duration", 0.35),
        ("Damage", "Warning time", -0.4),
    ],
}
# Each expert's elicitation method, and their error on each arc in Fisher's z.
_EXAMPLE_EXPERTS = {
    "A": ("cpe", (0.15, -0.1, 0.12, 0.2, -0.15)),
    "B": ("cpe", (-0.45, -0.35, -0.3, 0.25, -0.3)),
    "C": ("cpe", (0.4, 0.3, 0.45, 0.4, 0.5)),
    "D": ("rrc", (-0.2, 0.15, -0.15, -0.2, 0.2)),
    "E": ("rrc", (0.25, -0.3, -0.35, 0.45, -0.4)),
    "F": ("matrix", (-0.3, -0.2, 0.25, -0.25, 0.3)),
}


def build_template(example: bool) -> Template:
    arcs, matrices, reference = _build_example() if example else ([], [[""] * 6], [[""] * 6])
    owner = [
        Column("expert", "The expert's id.", 9, ids_from="Experts", text=True),
        Column("model", "seed (also if blank) or target.", 9, choices=("seed", "target")),
    ]
    questions = Block("", "SEJ_QUESTIONS", rows=_ARC_ROW_COUNT, columns=4, widths=(9, 9, 12, 85))
    inputs = [
        InputSheet(
            "Arcs",
            [
                *owner,
                Column("child", "The variable that is influenced.", 15, text=True),
                Column("parent", "The variable that influences it.", 15, text=True),
                Column("method", "How the question is put; see Read me.", choices=METHODS),
                Column("answer", "It must lie strictly between lower and upper.", 9, number=True),
            ],
            arcs,
            highlights=[("answer", '=OR($J2="infeasible",$J2="error")')],
            beside=questions,
        ),
        _build_matrix_sheet("Matrices", owner, matrices),
        _build_matrix_sheet("Reference", [], reference),
        InputSheet(
            "Experts",
            EXPERTS,
            [[expert, f"Expert {expert}", "yes"] for expert in _EXAMPLE_EXPERTS if example],
        ),
    ]
    read_me = [*_READ_ME, _ABOUT_THE_EXAMPLE] if example else _READ_ME
    settings = {"title": "Flood damage in an invented town"} if example else {}
    return Template(
        DependenceOptions,
        "Dependence between quantities",
        read_me,
        inputs,
        _build_live_sheets(),
        settings,
    )


def _build_matrix_sheet(table: str, leading: Sequence[Column], rows: Rows) -> InputSheet:
    """`rows` starts with the variables' names."""
    label_column = Column(
        "variable", "Name the variables down this column and across this row.", 15
    )
    value_columns = [Column(str(name), number=True) for name in rows[0]]
    return InputSheet(table, [*leading, label_column, *value_columns], rows[1:], spare_columns=200)


def _build_live_sheets() -> list[LiveSheet]:
    def build_pool_block(title: str, model: str, note: str) -> Block:
        return Block(
            title,
            "SEJ_POOL_CORRELATION",
            note,
            {"targets": model},
            rows=_VARIABLE_COUNT + 1,
            columns=_VARIABLE_COUNT + 1,
            widths=(16, *[13] * _VARIABLE_COUNT),
            heat_map=True,
        )

    def build_expert_block(model: str) -> Block:
        return Block(
            f"Each expert's {model} model",
            "SEJ_CORRELATION",
            "Rank correlations: blue is positive, orange negative.",
            {"model": model},
            rows=_STACKED_ROWS,
            columns=_STACKED_VARIABLES + 3,
            widths=(13, 13, 16, *[13] * _STACKED_VARIABLES),
            heat_map=True,
        )

    methods = Block(
        "Ways of weighting",
        "SEJ_DCOMPARE",
        "How near each pool of the seed model comes to the reference. The setting method chooses.",
        rows=5,
        columns=5,
    )
    experts = Block(
        "Experts",
        "SEJ_DCALIBRATION",
        "d-calibration is 1 minus the Hellinger distance from the reference: 1 is a perfect match.",
        rows=_EXPERT_COUNT + 1,
        columns=4,
    )
    target = build_pool_block(
        "Pooled target model", "target", "The rank correlations to use in your model."
    )
    seed = build_pool_block("Pooled seed model", "seed", "To compare with the Reference sheet.")
    return [
        CHECK_SHEET,
        LiveSheet("Scores", [[methods], [experts]]),
        LiveSheet("Pool", [[target]]),
        LiveSheet("Seed pool", [[seed]]),
        LiveSheet("Seed by expert", [[build_expert_block("seed")]]),
        LiveSheet("Target by expert", [[build_expert_block("target")]]),
    ]


def _build_example() -> tuple[Rows, Rows, Rows]:
    """The rows of Arcs, and those of Matrices and Reference with the names on top."""
    references = {model: _build_example_matrix(model, [0] * 5) for model in _EXAMPLE_MODELS}
    names = [name for true_value in references.values() for name in true_value.variables]
    arcs: list[list[object]] = []
    matrices: list[Sequence[object]] = [names]
    for expert, (method, errors) in _EXAMPLE_EXPERTS.items():
        for model, links in _EXAMPLE_MODELS.items():
            matrix_estimate = _build_example_matrix(model, errors)
            if method == "matrix":
                padding = [None] * names.index(matrix_estimate.variables[0])
                matrices += [
                    [expert, model, row[0], *padding, *row[1:]]
                    for row in _to_lower_triangle(matrix_estimate)
                ]
                continue
            questions_asked = [Arc(child, parent, method, math.nan) for child, parent, _ in links]
            answers = np.round(
                compute_answers(matrix_estimate, Network(questions_asked)), 2
            ).tolist()
            arcs += [
                [expert, model, *arc[:3], x]
                for arc, x in zip(questions_asked, answers, strict=True)
            ]
    return arcs, matrices, [references["seed"].variables, *_to_lower_triangle(references["seed"])]


def _build_example_matrix(model: str, errors: Sequence[float]) -> Correlations:
    arcs = [
        Arc(child, parent, "conditional", math.tanh(math.atanh(true_value) + error))
        for (child, parent, true_value), error in zip(_EXAMPLE_MODELS[model], errors, strict=False)
    ]
    correlations = solve_network(Network(arcs)).correlations
    assert correlations is not None
    return correlations


def _to_lower_triangle(matrix: Correlations) -> list[list[object]]:
    rows = matrix.rank.round(2).tolist()
    return [[name, *rows[index][: index + 1]] for index, name in enumerate(matrix.variables)]
