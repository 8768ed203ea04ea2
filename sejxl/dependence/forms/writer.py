"""Write each expert's form."""

from functools import partial
from itertools import groupby

from sejxl.core.errors import Problems
from sejxl.core.formatting import format_list
from sejxl.dependence.forms.questions import Recipient, list_recipients
from sejxl.output.book import Book
from sejxl.study.export import StudyExport
from sejxl.study.forms import ENTRY_STYLE, TEXT_STYLE, Form, FormOptions, write_instructions
from sejxl.study.model import Study

HEADER = ("No.", "Question", "What to give", "Your answer", "Your reasoning (optional)")
_WIDTHS = (5, 62, 30, 13, 30)
# By method: the description of the answer, and the interval that holds every feasible one.
_ANSWERS = {
    "cpe": ("A probability between 0 and 1", 0, 1),
    "rank": ("A correlation between -1 and 1", -1, 1),
    "conditional": ("A correlation between -1 and 1", -1, 1),
    "rrc": ("A ratio, such as 0.5 for half as strong", -1e12, 1e12),
}
_RANK_EXPLANATION = (
    "A rank correlation says how consistently two quantities rise together: 1 is always, 0 is no "
    "relation, and -1 means that one always falls as the other rises."
)
_EXPLANATIONS = {
    "cpe": "A quantity's median is the value that it exceeds half of the time. Where you are told "
    "about one quantity, a probability of 0.5 means that it tells you nothing about the other; "
    "more than 0.5, that they tend to be high together; and less, that one tends to be low when "
    "the other is high. Where a question adds a further quantity that tells you nothing new, "
    "give about the same probability as before.",
    "rank": _RANK_EXPLANATION,
    "conditional": "Where quantities are held fixed, think only of cases in which those have the "
    "same values. 0 then means that the further quantity tells you nothing new.",
    "rrc": "A multiple compares two rank correlations: 0.5 means half as strong, 2 twice as "
    "strong, and a negative number the opposite direction.",
}
_STEPS = [
    "Answer every question on the sheet Questions, in the yellow cells and from the top down.",
    "Your earlier answers limit the later ones: two quantities that each nearly determine a "
    "third cannot be unrelated. This form cannot calculate those limits. If an answer lies "
    "outside them, you will be told its possible range and asked to look again.",
]


def build_forms(
    study: Study, export: StudyExport, options: FormOptions, problems: Problems
) -> list[Form]:
    recipients = list_recipients(study, export)
    if recipients and "Answers" not in export.tables and "Matrices" not in export.tables:
        keys = set(map(str.casefold, recipients))
        if others := [x for x in export.list_ids("expert") if x.casefold() not in keys]:
            text = f"{format_list(others)}: switched off or without arcs, and so without a form."
            problems.add_warning("Experts", text)
    return [
        Form(
            expert,
            partial(_write_sheets, study, expert, recipient),
            [["question", question.text] for question in recipient.questions],
            " - dependence",
        )
        for expert, recipient in recipients.items()
    ]


def _write_sheets(study: Study, expert: str, recipient: Recipient, book: Book) -> None:
    methods = {question.method for question in recipient.questions}
    explanations = [text for method, text in _EXPLANATIONS.items() if method in methods]
    parts = [("What to do", _STEPS), ("What the numbers mean", explanations)]
    write_instructions(book, study, recipient.name or expert, parts)

    sheet, text_style = book.add_sheet("Questions"), book.get_format(TEXT_STYLE)
    bold_style, hint_style = (
        book.get_format(TEXT_STYLE, bold=True),
        book.get_format(TEXT_STYLE, indent=1),
    )
    answer_style = book.get_format(ENTRY_STYLE, align="center", valign="top")
    reasoning_style = book.get_format(ENTRY_STYLE, text_wrap=True, valign="top", num_format="@")
    for column, (title, width) in enumerate(zip(HEADER, _WIDTHS, strict=True)):
        sheet.set_column(column, column, width)
        book.write_cell(sheet, 0, column, title, bold_style)
    # Parts are numbered, so that the form does not show which model is the seed.
    groups = [
        list(x) for _, x in groupby(enumerate(sorted(recipient.questions), 1), lambda x: x[1].model)
    ]
    row = 0
    for part, questions in enumerate(groups, 1):
        if len(groups) > 1:
            book.write_cell(sheet, row := row + 1, 1, f"Part {part}", book.get_format(bold=True))
            sheet.set_row(row, 28)
        for number, question in questions:
            hint, lower, upper = _ANSWERS[question.method]
            row += 1
            sheet.set_row(row, 15 * max(2, len(question.text) // (_WIDTHS[1] - 6) + 1) + 6)
            for column, value in enumerate((number, question.text, hint)):
                book.write_cell(
                    sheet, row, column, value, hint_style if column == 2 else text_style
                )
            sheet.write_blank(row, 3, None, answer_style)
            sheet.write_blank(row, 4, None, reasoning_style)
            rule = {"criteria": "between", "minimum": lower, "maximum": upper}
            sheet.data_validation(
                row, 3, row, 3, {"validate": "decimal", "error_message": f"{hint}.", **rule}
            )
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    sheet.protect(options={"format_rows": True, "format_columns": True})
