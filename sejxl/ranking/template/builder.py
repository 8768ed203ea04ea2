"""The template for ranking proposals."""

from dataclasses import replace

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
from sejxl.ranking.options import RankingOptions
from sejxl.ranking.report.sections import SECTIONS
from sejxl.ranking.template import example

# The rows kept for results where formulas do not spill: a header, and a large call.
_PROPOSAL_ROWS, _REVIEWER_ROWS, _REVIEW_ROWS = 1_501, 701, 6_501

_READ_ME = [
    (
        "What it does",
        [
            "This workbook runs a funding call: it assigns reviewers, ranks the proposals from "
            "their marks, and takes the ranking through to awards. It allows for reviewers who are "
            "harsh, lenient or erratic, and always shows the plain mean beside the score.",
        ],
    ),
    (
        "If you have the marks",
        [
            "1. On Marks, give a row to each mark. Write COI for a conflict of interest. You can "
            "also paste a grid over the sheet, with proposals down the side and reviewers across "
            "the top.",
            "2. On Settings, set best to high or low, and give the ends of the scale, so that a "
            "mistyped mark is caught. For a decision, give the budget.",
            "3. The other sheets are optional: Criteria for weights and thresholds, Proposals for "
            "titles, costs and panels, and Panels for a budget for each panel.",
            "4. Look at Check, and correct what it lists.",
        ],
    ),
    (
        "If you start from the proposals",
        [
            "Fill in Proposals, Reviewers, Conflicts and Criteria. Assign then shows who should "
            "review what: paste its first two columns into Assignments as values, or use the "
            'command "sejxl assign". "sejxl forms" writes each reviewer\'s scoring sheet, and '
            '"sejxl collect" brings their marks back.',
        ],
    ),
    (
        "Decide",
        [
            "Ranking has the official order, Awards each proposal's outcome and amount, Funding "
            "the evidence, and Totals what is left. Take To discuss and Reviewer bias to the "
            "panel. Explanation answers an appeal.",
            "When the marks are final, have a witness choose a whole number that nobody could "
            "predict, and enter it once as lottery_seed. Funding then shows who was drawn.",
            "Record the panel's changes and later withdrawals on Decisions. What they free goes "
            'down the reserve list. "sejxl feedback" writes a letter to each applicant.',
        ],
    ),
    WITHOUT_ADDIN,
]
_EXAMPLE = (
    "This example",
    [
        "The call, its proposals, reviewers and marks are invented. Six of twenty proposals can be "
        "funded. One reviewer is harsh and one erratic, and the marks after the discussion rank."
    ],
)
_PROPOSAL = Column("proposal", "As on the Proposals sheet.", 14, ids_from="Proposals", text=True)
_REVIEWER = Column("reviewer", "As on the Reviewers sheet.", 16, ids_from="Reviewers", text=True)
_TOPICS = Column("topics", "For assigning reviewers; separate several with semicolons.", 24)
_YES_NO = "yes", "no"
_COLUMNS = {
    "Marks": [
        replace(_PROPOSAL, help="The proposal's id."),
        replace(_REVIEWER, help="The reviewer's id."),
        Column("mark", "A number, a grade from the setting grades, or COI for a conflict."),
        Column("criterion", "Blank if a review has one mark.", 18, ids_from="Criteria", text=True),
        Column("stage", "Such as before and after the discussion; blank if one.", text=True),
        Column("comments_for_applicant", "Optional; goes into the applicant's letter.", 28),
        Column("comments_for_panel", "Optional; never goes into a letter.", 28),
    ],
    "Criteria": [
        Column("criterion", "As on the Marks sheet.", 24, text=True),
        Column("weight", "Only the ratios matter: 50, 30, 20 is the same as 5, 3, 2.", number=True),
        Column("threshold", "The worst plain mean that is still eligible; optional.", number=True),
        Column("description", "Optional; shown on the scoring sheets.", 50),
    ],
    "Proposals": [
        Column("proposal", "A short id, such as P01.", 14, text=True),
        Column("title", "Optional.", 40),
        Column("cost", "Needed where the budget is money.", 14, number=True),
        Column("panel", "Each panel is ranked alone; blank if there is one.", 14, text=True),
        Column("eligible", "no keeps a proposal out of the ranking.", 10, _YES_NO),
        Column(
            "withdrawn",
            "yes keeps a proposal out of the ranking. Once the lottery is drawn or awards are "
            "announced, record a withdrawal on Decisions instead: then all other awards stand.",
            12,
            _YES_NO,
        ),
        _TOPICS,
        Column("applicant", "Optional; whom the letter addresses.", 22),
    ],
    "Panels": [
        Column("panel", "As on the Proposals sheet.", 18, text=True),
        Column(
            "budget", "A number of proposals, or money if budget_unit says so.", 14, number=True
        ),
    ],
    "Reviewers": [
        Column("reviewer", "A short id or a name.", 16, text=True),
        Column("name", "Optional; shown on their scoring sheet.", 22),
        _TOPICS,
        Column("panel", "The panel that they review for; blank for any.", 14, text=True),
        Column("min_reviews", "Optional; by default the load is spread evenly.", 14, number=True),
        Column("max_reviews", "Optional; by default the load is spread evenly.", 14, number=True),
        Column("available", "no reassigns their proposals; marks already given stay.", 12, _YES_NO),
    ],
    "Conflicts": [_PROPOSAL, _REVIEWER],
    "Assignments": [_PROPOSAL, _REVIEWER],
    "Affinities": [
        _PROPOSAL,
        _REVIEWER,
        Column("affinity", "Optional, in place of topics. Higher is a better match.", number=True),
    ],
    "Decisions": [
        _PROPOSAL,
        Column("decision", "Overrides the calculated result.", 14, ("fund", "reject", "withdrawn")),
        Column("reason", "Needed, except for a withdrawal.", 60, wrap=True),
        Column("amount", "With fund: the award, if it differs from the cost.", 14, number=True),
    ],
}
# The result's key in `SECTIONS`, its function, its reserved rows and its column widths.
_RESULTS: list[tuple[str, str, int, list[float]]] = [
    ("rank", "SEJ_RANK", _PROPOSAL_ROWS, [10, 14, 11, 12, 9, 14, 44, 40, 14, 8]),
    ("funding", "SEJ_FUNDING", _PROPOSAL_ROWS, [14, *[12] * 10, 7, 12, 44, 30, *[14] * 6]),
    ("totals", "SEJ_TOTALS", 101, [18, 11, 9, 10, 14, 14, 14, 14]),
    ("discuss", "SEJ_DISCUSS", 501, [14, 18, 18, 7, 14, 11, 12, 30, 44, 14, 16, 16]),
    ("reviewers", "SEJ_REVIEWERS", _REVIEWER_ROWS, [18, 9, 11, 11, 20, 11, 11, 12, 10]),
    ("explanation", "SEJ_EXPLAIN", _REVIEW_ROWS, [14, 24, 11, 12, 11, 14]),
    ("criteria", "SEJ_CRITERIA", _PROPOSAL_ROWS, [14, 22, 11, 12, 11, 10, 11]),
    ("stages", "SEJ_STAGES", _PROPOSAL_ROWS, [14, 13, 13, 8, 14, 14, 19, 19, 14]),
]
# Formulas show the columns under their own names, where a report has headings.
_NOTES = {
    "funding": "The evidence behind Awards; decision is what the marks alone "
    "give. Low and high bound 90% intervals. p_funded is the probability that the budget would "
    "reach the proposal if all true scores were known, not the chance of an award.",
    "stages": f"{SECTIONS['stages'].meaning} With one stage, this sheet stays empty.",
}
_AWARDS_BLOCK = Block(
    "Awards",
    "SEJ_AWARDS",
    "Each proposal's outcome and amount, after the lottery and the Decisions sheet. Funding has "
    "the evidence.",
    rows=_PROPOSAL_ROWS,
    columns=8,
    widths=[10, 14, 44, 12, 14, 14, 44, 14],
)
_ASSIGN_BLOCK = Block(
    "Assign",
    "SEJ_ASSIGN",
    "The best match of reviewers to proposals, which keeps the pairs on Assignments.",
    rows=_REVIEW_ROWS,
    columns=3,
    widths=[14, 18, 11],
)


def build_template(with_example: bool) -> Template:
    rows: dict[str, Rows] = {}
    if with_example:
        rows = {
            "Marks": example.generate_marks(),
            "Criteria": example.CRITERIA,
            "Proposals": example.PROPOSALS,
            "Reviewers": example.REVIEWERS,
            "Conflicts": example.CONFLICTS,
            "Assignments": example.list_assignments(),
        }
    inputs = [
        InputSheet(name, columns, rows.get(name, ()), [], 1_000 if name == "Marks" else 30)
        for name, columns in _COLUMNS.items()
    ]
    blocks = [
        Block(
            SECTIONS[key].title,
            function,
            _NOTES.get(key, SECTIONS[key].meaning),
            rows=row_count,
            columns=len(widths),
            widths=widths,
            boolean_columns=("drawn", "passes"),
        )
        for key, function, row_count, widths in _RESULTS
    ]
    blocks = [blocks[0], _AWARDS_BLOCK, *blocks[1:], _ASSIGN_BLOCK]
    return Template(
        RankingOptions,
        "Ranking proposals",
        [_EXAMPLE, *_READ_ME] if with_example else _READ_ME,
        inputs,
        [CHECK_SHEET, *(LiveSheet(block.title, [[block]]) for block in blocks)],
        example.SETTINGS if with_example else {},
    )
