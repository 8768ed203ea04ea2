"""Write each reviewer's scoring sheet, which shows only their own proposals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pathvalidate import sanitize_filename

from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import normalise_word, to_text
from sejxl.output.book import GREY, HEADER, TITLE, Book, compute_row_height
from sejxl.ranking.options import RankingOptions
from sejxl.ranking.tables.criteria import OVERALL_NAMES
from sejxl.ranking.tables.marks import parse_grades
from sejxl.ranking.tables.plan import Plan, read_plan
from sejxl.study.export import StudyExport
from sejxl.study.forms import ENTRY_STYLE, TEXT_STYLE, Form, FormOptions, write_instructions
from sejxl.study.model import Study

SHEET_NAME, HEADER_ROW = "Marks", 3
ID_HEADER, MARK_HEADER = "Proposal", "Mark"
LAST_HEADERS = {
    "Conflict of interest": 12,
    "Comments for the applicant": 48,
    "Comments for the panel only": 36,
}
_TITLE_WIDTH = 44


@dataclass(frozen=True)
class Rubric:
    """What every scoring sheet of a study asks. `criteria` is empty for a single mark."""

    criteria: Mapping[str, str]  # with their descriptions
    scale: str
    stage: str

    @property
    def mark_headers(self) -> list[str]:
        return list(self.criteria) or [MARK_HEADER]


def read_rubric(study: Study, export: StudyExport) -> Rubric:
    options, marks = study.get_options(RankingOptions), export.tables["Marks"]
    grades = parse_grades(options.grades)
    if options.best is None or not (
        grades or None not in (options.lowest_mark, options.highest_mark)
    ):
        raise InputError.from_location(
            "Settings",
            "a scoring sheet states the scale. Set best, lowest_mark and highest_mark, or best and "
            "grades.",
        )
    if any(x is not None for x in marks.get_column("mark")) and bool(
        options.stage
    ) != marks.has_values("stage"):
        raise InputError.from_location(
            "Settings",
            "new marks take their stage from the setting stage. Either set it and give every "
            "mark in Marks a stage, or leave both blank.",
        )
    if grades:
        ordered = sorted(grades, key=grades.__getitem__, reverse=options.best == "high")
        scale = f"{format_list(ordered, 50, 'or')}; {ordered[0]} is best"
    else:
        best = options.highest_mark if options.best == "high" else options.lowest_mark
        scale = f"from {options.lowest_mark:g} to {options.highest_mark:g}; {best:g} is best"
    # A row "overall" without a weight is only a threshold on the weighted mean.
    criteria = {
        to_text(x["criterion"]): to_text(x["description"])
        for x in export.tables["Criteria"].to_records()
        if x["weight"] or normalise_word(x["criterion"]) not in OVERALL_NAMES
    }
    return Rubric(criteria, scale, options.stage or "")


def list_assignments(plan: Plan) -> dict[str, dict[str, str]]:
    """Return each reviewer's proposals, with their titles."""
    names, titles = plan.proposals.names, plan.proposals.title
    return {
        reviewer: {names[x]: "" if titles is None else titles[x] for x in np.flatnonzero(column)}
        for reviewer, column in zip(plan.reviewers, plan.assigned.T, strict=True)
        if column.any()
    }


def get_reviewer_names(plan: Plan) -> dict[str, str]:
    return dict(zip(plan.reviewers, plan.reviewer_table.read_texts("name"), strict=True))


def build_forms(
    study: Study, export: StudyExport, options: FormOptions, problems: Problems
) -> list[Form]:
    plan, rubric = study.read_validated(read_plan), read_rubric(study, export)
    assignments, names = list_assignments(plan), get_reviewer_names(plan)
    if not assignments:
        raise InputError.from_location(
            "Assignments", "this table is missing or empty. Fill it with sejxl assign."
        )
    problems += study.collect_problems(read_plan)
    forms, suffix = [], f" - {sanitize_filename(rubric.stage[:40])}" * bool(rubric.stage)
    for reviewer, titles in assignments.items():
        metadata: list[Sequence[object]] = [
            ["criteria", *rubric.criteria],
            ["scale", rubric.scale],
            ["stage", rubric.stage],
            *(["proposal", *pair] for pair in titles.items()),
        ]
        write = partial(_write_sheets, study, rubric, names[reviewer] or reviewer, titles)
        forms.append(Form(reviewer, write, metadata, suffix))
    return forms


def _write_sheets(
    study: Study, rubric: Rubric, name: str, titles: Mapping[str, str], book: Book
) -> None:
    marking = [
        f'Your proposals are on the sheet "{SHEET_NAME}". Fill in the yellow cells. Marks are '
        f"{rubric.scale}.",
        *["Give a mark for every criterion: an incomplete review cannot be used."]
        * (len(rubric.criteria) > 1),
        "If you have a conflict of interest with a proposal, choose yes in that column and give no "
        "marks.",
    ]
    criteria = [f"{criterion}: {text}" for criterion, text in rubric.criteria.items() if text]
    comments = [
        "The applicant receives your marks and your comments for the applicant, without your name. "
        "Write nothing there that shows who you are, or that is about another proposal. The "
        "applicant never sees your comments for the panel."
    ]
    write_instructions(
        book, study, name, [("Marking", marking), ("Criteria", criteria), ("Comments", comments)]
    )

    sheet = book.add_sheet(SHEET_NAME)
    book.write_cell(sheet, 0, 0, f"Marks of {name}", book.get_format(TITLE))
    book.write_cell(
        sheet,
        1,
        0,
        f"Fill in the yellow cells. Marks are {rubric.scale}.",
        book.get_format(font_color=GREY),
    )
    columns = [
        (ID_HEADER, min(max(12, *(len(x) + 3 for x in titles)), 30)),
        ("Title", _TITLE_WIDTH),
    ]
    columns += [*((header, 14) for header in rubric.mark_headers), *LAST_HEADERS.items()]
    conflict_column, first_row = len(columns) - len(LAST_HEADERS), HEADER_ROW + 1
    sheet.set_row(HEADER_ROW, max(compute_row_height(text, width - 3) for text, width in columns))
    for column, (header, width) in enumerate(columns):
        sheet.set_column(
            column, column, width, options={"hidden": column == 1 and not any(titles.values())}
        )
        alignment = {
            "align": "center" if 2 <= column <= conflict_column else "left",
            "text_wrap": True,
        }
        book.write_cell(sheet, HEADER_ROW, column, header, book.get_format(HEADER, alignment))
        entry_style = book.get_format(
            TEXT_STYLE,
            ENTRY_STYLE,
            alignment,
            num_format="@" if column > conflict_column else "General",
        )
        for row, texts in enumerate(titles.items(), first_row):
            sheet.set_row(row, max(compute_row_height(texts[1], _TITLE_WIDTH - 1), 66))
            value, style = (
                (texts[column], book.get_format(TEXT_STYLE)) if column < 2 else (None, entry_style)
            )
            book.write_cell(sheet, row, column, value, style)
    last_row = HEADER_ROW + len(titles)
    rule = _build_validation(study.get_options(RankingOptions))
    rule |= {"error_title": "Not a mark", "error_message": f"Marks are {rubric.scale}."[:255]}
    sheet.data_validation(first_row, 2, last_row, conflict_column - 1, rule)
    sheet.data_validation(
        first_row,
        conflict_column,
        last_row,
        conflict_column,
        {"validate": "list", "source": ["yes", "no"]},
    )
    sheet.freeze_panes(first_row, 1)
    sheet.repeat_rows(HEADER_ROW)
    sheet.set_selection(first_row, 2, first_row, 2)
    sheet.protect(options={"format_rows": True, "format_columns": True})


def _build_validation(options: RankingOptions) -> dict[str, object]:
    if grades := list(parse_grades(options.grades)):
        # Excel limits an inline list to 255 characters.
        return (
            {"validate": "list", "source": grades}
            if len(",".join(grades)) < 256
            else {"validate": "any"}
        )
    return {
        "validate": "decimal",
        "criteria": "between",
        "minimum": options.lowest_mark,
        "maximum": options.highest_mark,
    }
