"""Write each reviewer's feedback on their bias and noise, which names no other reviewer."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sejxl.core.errors import Problems
from sejxl.core.formatting import format_count
from sejxl.output.book import HEADER, Book
from sejxl.ranking.forms.letters import build_letters
from sejxl.ranking.numerics.quality import tabulate_reviewers
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.tables.reader import read_ranking
from sejxl.study.export import StudyExport
from sejxl.study.forms import TEXT_STYLE, get_title
from sejxl.study.model import Study
from sejxl.study.operations import Document

_COLUMNS = {"Proposal": 24, "Your mark": 13, "Score": 13, "Difference": 13}


def build_feedback(study: Study, export: StudyExport, problems: Problems) -> list[Document]:
    ranking = read_ranking(study)
    table = tabulate_reviewers(ranking)
    documents = [
        Document(
            row["reviewer"],
            partial(
                _encode_feedback,
                get_title(study),
                ranking,
                index,
                _describe_reviewer(ranking, row, table["sd"].median()),
            ),
            subdirectory="reviewers",
        )
        for index, row in enumerate(table.to_dict("records"))
    ]
    if not ranking.has_budget:
        problems.add_warning("Settings", "no letters are written, because no budget is set.")
        return documents
    return [*documents, *build_letters(study, export, ranking, problems)]


def _describe_reviewer(
    ranking: Ranking, row: Mapping[Any, Any], usual_noise: float
) -> list[tuple[str, Sequence[str]]]:
    opening = (
        f"This is for {row['reviewer']} alone. Thank you for "
        f"{format_count(row['marks'], 'review')}; your "
        f"mean mark was {row['mean_mark']:.2f}. The next sheet sets each mark beside the "
        "proposal's score, "
        "which combines all its reviews."
    )
    is_corrected = ranking.options.model != "mean"
    bias = row["bias"] if is_corrected else row["offset"]
    comparison = "the same marks as"
    if round(bias, 2):
        manner = "more lenient" if bias * ranking.direction > 0 else "stricter"
        comparison = f"marks {abs(bias):.2f} {'higher' if bias > 0 else 'lower'} ({manner}) than"
    bias_text = (
        f"Your bias is {round(bias, 2) + 0:+.2f}: you gave {comparison} a typical reviewer would "
        "for the same proposals."
    )
    noise_text = (
        f"Your noise is {row['sd']:.2f}: apart from your bias, that is how far your marks "
        "typically lay from the "
        f"scores. The median among the reviewers is {usual_noise:.2f}."
    )
    caution = (
        "Both are estimates from few marks, and disagreeing with others is not the same as being "
        "wrong."
    )
    return [
        ("", [opening]),
        ("Bias", [bias_text + " The scores allow for this." * is_corrected]),
        ("Noise", [noise_text, caution]),
    ]


def _encode_feedback(
    title: str, ranking: Ranking, reviewer_index: int, parts: Sequence[tuple[str, Sequence[str]]]
) -> bytes:
    book, marks = Book(title), ranking.marks
    book.write_page("Feedback", f"{title}: your marking", parts)
    sheet = book.add_sheet("Your marks", landscape=False)
    own = np.flatnonzero(marks.reviewer == reviewer_index)
    names = ranking.review.proposals[marks.proposals[marks.proposal[own]]]
    values, scores = marks.value[own], ranking.estimate.fit.score[marks.proposal[own]]
    columns = names, values.round(2), scores.round(2), (values - scores).round(2)
    for column, ((header, width), cells) in enumerate(zip(_COLUMNS.items(), columns, strict=True)):
        alignment = {"align": "right", "num_format": "0.00"} if column else {}
        sheet.set_column(column, column, width)
        book.write_cell(sheet, 0, column, header, book.get_format(HEADER, alignment))
        for row, cell in enumerate(cells.tolist(), 1):
            book.write_cell(sheet, row, column, cell, book.get_format(TEXT_STYLE, alignment))
    return book.to_bytes()
