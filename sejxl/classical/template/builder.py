"""The elicitation template, for each protocol."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from xlsxwriter.utility import xl_rowcol_to_cell

from sejxl.classical.options import ClassicalOptions
from sejxl.classical.template import example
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
from sejxl.tables.levels import format_level

EXPERTS = (
    Column("expert", "A short id, such as A.", text=True),
    Column("name", "For your own records; results show only the id.", 30),
    Column("include", "no leaves the expert out of everything.", 10, ("yes", "no")),
    Column("weight", "Only for the method user.", 10, number=True),
)
_GROUP = Column("group", "Optional. Each group is also pooled on its own.", 16, text=True)
ITEMS = (
    Column("item", "A short id, such as S1.", text=True),
    Column("question", "The question as the experts see it.", 62, wrap=True),
    Column("unit", "The unit of the answers.", 14),
    Column("type", "A seed has a known answer and scores the experts.", 10, ("seed", "target")),
    Column("realisation", "The true value of a seed. Blank for a target.", 13, number=True),
    Column("scale", "log where answers span orders of magnitude.", 9, ("uni", "log")),
    Column("min", "The lowest value that is possible, if there is one.", 9, number=True),
    Column("max", "The highest value that is possible, if there is one.", 9, number=True),
)
_OPTIONAL_ITEM_COLUMNS = (
    Column("include", "Optional. no leaves the item out of everything.", 10, ("yes", "no")),
    Column("label", "Optional. A short name for forms and charts.", 16, text=True),
    Column("section", "Optional. A form keeps a section's questions together.", 16, text=True),
    Column("background", "Optional. Shown on the form with the question.", 30, wrap=True),
    Column("branch_of", "Optional. Targets with the same name here sum to total.", text=True),
    Column("total", "What the branches sum to, such as 100.", 9, number=True),
)
_FOUR_STEP_COLUMNS = (
    Column("lowest", "Realistically, the lowest plausible value.", number=True),
    Column("highest", "Realistically, the highest plausible value.", number=True),
    Column("best", "The best estimate.", number=True),
    Column("confidence", "How sure that the interval holds the true value, as in 80.", number=True),
)
_LIMIT_COLUMNS = (
    Column("lower_limit", "A lower value is not plausible.", 13, number=True),
    Column("upper_limit", "A higher value is not plausible.", 13, number=True),
)
_EXPERTS_STEP = "2. List the experts on Experts. Set include to no to leave one out."
_STEPS = (
    "1. List the questions on Items. A seed has a known true value, its realisation; a target is "
    "what you want to know. About ten seeds are usual.",
    _EXPERTS_STEP,
    "3. Type the answers on Answers, a row for each expert and item. For other quantiles, change "
    "the headers or add columns. Quantiles that are out of order turn orange.",
    "4. Look at Check for problems, and then at Results and Quantiles. Validation and Diagnostics "
    "show how far the weights can be trusted. The method is chosen on Settings.",
)
_OPTIONS = (
    "Onward to a model",
    (
        "Distributions has a fitted distribution for each item, with a formula to paste, and its "
        'mean. The command "sejxl sample" writes random draws.',
        "Optional columns: include, label, section, background, branch_of and total on Items; "
        "group on Experts; round on Answers. SEJ_BRANCHES and SEJ_EXPERT_GROUPS show the results "
        "for branches and groups, as does the report.",
    ),
)
_INVENTED = "The questions, experts, answers and realisations in this workbook are invented."


def build_template(with_example: bool) -> Template:
    if not with_example:
        return _add_optional_columns(fill_template(example.LEVELS))
    answers = example.generate_answers(example.LEVELS)
    template = fill_template(example.LEVELS, example.ITEMS, example.EXPERTS, answers, [_INVENTED])
    return _add_optional_columns(replace(template, settings={"title": example.TITLE}))


def _add_optional_columns(template: Template) -> Template:
    columns = {"Items": _OPTIONAL_ITEM_COLUMNS, "Experts": (_GROUP,)}
    inputs = [replace(x, columns=(*x.columns, *columns.get(x.table, ()))) for x in template.inputs]
    return replace(template, inputs=inputs)


def fill_template(
    levels: Sequence[float],
    items: Rows = (),
    experts: Rows = (),
    answers: Rows = (),
    remarks: Sequence[str] = (),
) -> Template:
    """Rows have the columns ITEMS and EXPERTS; answers have expert, item and the quantiles."""
    columns = _build_quantile_columns(levels)
    purpose = "Scores experts on questions with known answers, and combines their judgements."
    weighting, validation = _build_seed_sheets(len(levels), len(items))
    return Template(
        ClassicalOptions,
        "Elicitation study",
        [("", [purpose]), ("About the data", remarks), ("Steps", _STEPS), _OPTIONS, WITHOUT_ADDIN],
        _build_input_sheets(columns, columns, items, experts, answers),
        [weighting, *_build_pool_sheets(len(levels)), *validation],
    )


def _build_seedless_template(protocol: str, with_example: bool) -> Template:
    if protocol == "idea":
        columns: Sequence[Column] = _FOUR_STEP_COLUMNS
        increasing: Sequence[Column] = [columns[0], columns[2], columns[1]]
        method, answers = "quantile_mean", example.generate_four_step_answers()
        answer_text = (
            "the lowest and highest plausible values, the best estimate, and the confidence in "
            "that interval. Intervals are standardised to interval_level on Settings"
        )
    else:
        quartiles = _build_quantile_columns((0.25, 0.5, 0.75))
        columns = increasing = [_LIMIT_COLUMNS[0], *quartiles, _LIMIT_COLUMNS[1]]
        method, answers = "equal", example.generate_quartile_answers()
        answer_text = "the plausible limits, the median and the quartiles"
    steps = (
        "1. List the questions on Items. No seeds are needed, so realisation may stay empty.",
        _EXPERTS_STEP,
        f"3. Type the answers on Answers, a row for each expert and item: {answer_text}. Values "
        "that are out of order turn orange.",
        "4. Look at Check for problems, and then at Quantiles. The method is chosen on Settings.",
    )
    rows = (example.TARGETS, example.EXPERTS, answers) if with_example else ((), (), ())
    template = Template(
        ClassicalOptions,
        f"Elicitation study ({protocol.upper()})",
        [
            ("", [f"Combines judgements that were elicited by the {protocol.upper()} protocol."]),
            ("About the data", [_INVENTED] * with_example),
            ("Steps", steps),
            _OPTIONS,
            WITHOUT_ADDIN,
        ],
        _build_input_sheets(columns, increasing, *rows),
        _build_pool_sheets(3),
        {"method": method, "title": example.TITLE if with_example else None},
    )
    return _add_optional_columns(template)


PROTOCOLS: dict[str, Callable[[bool], Template]] = {
    "cooke": build_template,
    "idea": partial(_build_seedless_template, "idea"),
    "shelf": partial(_build_seedless_template, "shelf"),
}


def _build_quantile_columns(levels: Sequence[float]) -> list[Column]:
    return [
        Column(name, f"The true value is at or below this with probability {name}.", number=True)
        for name in map(format_level, levels)
    ]


def _build_input_sheets(
    answer_columns: Sequence[Column],
    increasing_columns: Sequence[Column],
    items: Rows,
    experts: Rows,
    answers: Rows,
) -> list[InputSheet]:
    columns = [
        Column("expert", text=True, ids_from="Experts"),
        Column("item", text=True, ids_from="Items"),
        *answer_columns,
    ]
    # Both cells of a pair that is out of order are highlighted.
    conditions: dict[str, list[str]] = {}
    for pair in pairwise(increasing_columns):
        low, high = (xl_rowcol_to_cell(1, columns.index(column)) for column in pair)
        for column in pair:
            conditions.setdefault(column.name, []).append(
                f"AND(COUNT({low},{high})=2,{high}<={low})"
            )
    highlights = [(name, f"=OR({','.join(tests)})") for name, tests in conditions.items()]
    return [
        InputSheet("Items", ITEMS, items, [("realisation", '=AND($D2="seed",$E2="")')]),
        InputSheet("Experts", EXPERTS, experts),
        InputSheet("Answers", columns, answers, highlights),
    ]


def _build_pool_sheets(level_count: int) -> list[LiveSheet]:
    quantiles = Block(
        "The pooled quantiles",
        "SEJ_QUANTILES",
        "The experts' answers, pooled by the method chosen on Settings.",
        rows=301,
        columns=max(level_count + 3, 10),
        widths=[18],
    )
    agreement_note = "Near 1 if the intervals are the same; negative if they are apart."
    agreement = Block("Agreement", "SEJ_AGREEMENT", agreement_note, rows=301, columns=2)
    means_note = "Where the setting tails changes a mean by more than a tenth, both are given."
    means = Block("Means", "SEJ_MEANS", means_note, rows=301, columns=5)
    fits_note = (
        "The best-fitting family. For a random draw, paste its formula into a cell, after =."
    )
    fits = Block("Fitted distributions", "SEJ_DISTRIBUTION", fits_note, rows=301, columns=7)
    return [
        LiveSheet("Quantiles", [[quantiles]]),
        LiveSheet("Distributions", [[fits, means]]),
        LiveSheet("Agreement", [[agreement]]),
        CHECK_SHEET,
    ]


def _build_seed_sheets(level_count: int, item_count: int) -> tuple[LiveSheet, list[LiveSheet]]:
    compare = Block(
        "Decision makers",
        "SEJ_COMPARE",
        "Each way of weighting, scored as if it were an expert. Higher is better in every score.",
        rows=8,
        columns=6,
    )
    weights = _build_explained_block("Weights", "weights", 4 + max(100, item_count + 20))
    validation = [
        _build_explained_block("Was the best expert just lucky?", "reh", 4, rows=9),
        _build_explained_block("Do the weights hold on other seeds?", "crossval", 9, rows=2),
        _build_explained_block("Which pool predicts best?", "holdout", 5, rows=10),
        _build_explained_block("Does one seed decide the outcome?", "robustness", 6),
    ]
    diagnostics = _build_explained_block("Diagnostics", "diagnose", level_count + 13)
    return LiveSheet("Results", [[compare], [weights]]), [
        LiveSheet("Validation", [[block] for block in validation]),
        LiveSheet("Diagnostics", [[diagnostics]]),
    ]


def _build_explained_block(title: str, result: str, columns: int, rows: int = 101) -> Block:
    meaning = Block("", "SEJ_MEANING", arguments={"result": result})
    return Block(
        title, f"SEJ_{result.upper()}", rows=rows, columns=columns, widths=[18], meaning=meaning
    )
