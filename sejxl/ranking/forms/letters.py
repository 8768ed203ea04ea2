"""Write each applicant's letter, which identifies no reviewer and no other applicant."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from sejxl.core.errors import Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.io.cells import to_text
from sejxl.output.raw_xml import replace_illegal_characters
from sejxl.ranking.numerics.funding import tabulate_funding
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.tables.call import split_list
from sejxl.ranking.tables.marks import parse_grades
from sejxl.study.export import StudyExport
from sejxl.study.model import Study
from sejxl.study.operations import Document
from sejxl.study.redaction import Redactor, describe_redaction

Paragraph = tuple[str, str]  # its style and text
_OUTCOME_TEXTS = {
    "funded": "We are pleased to tell you that your proposal is funded.",
    "reserve": "We regret that your proposal is not funded.",
    "rejected": "We regret that your proposal is not funded.",
    "withdrawn": "Your proposal has been withdrawn from the call.",
    "pending": "No decision has been taken on your proposal yet.",
}
_OTHER_PROPOSAL = "[another proposal]"
_MIN_TITLE_LENGTH = 8


class _CommentRedactor:
    """Removes people's names, and other proposals' ids and titles."""

    def __init__(self, export: StudyExport, ranking: Ranking) -> None:
        applicants = [
            x
            for cell in export.tables["Proposals"].get_column("applicant")
            for x in split_list(cell)
        ]
        names = export.tables["Reviewers"].get_column("name")
        self._people = Redactor(
            [*export.list_ids("reviewer"), *names, *applicants], keep_lower_case=True
        )
        ids, titles = ranking.review.proposals.tolist(), ranking.review.title
        # A bare number or a short word is an id only after a word such as "proposal".
        labels = [x for x in ids if not x.isdigit() and (len(x) > 3 or re.search(r"\d", x))]
        labels += [x for x in (() if titles is None else titles) if len(x) >= _MIN_TITLE_LENGTH]
        self._pattern = re.compile(
            rf"(?<!\w)(?:(?:proposal|application|project|submission)\s+(?:no\.?\s*|#)?({_join_patterns(ids)})"
            rf"|({_join_patterns(labels)}))(?!\w)",
            re.IGNORECASE,
        )

    def redact_comment(self, text: str, own_labels: Iterable[str]) -> str:
        own = {" ".join(label.casefold().split()) for label in own_labels}
        return self._people.redact_text(
            self._pattern.sub(
                lambda x: (
                    x[0] if " ".join((x[1] or x[2]).casefold().split()) in own else _OTHER_PROPOSAL
                ),
                text,
            )
        )


def _join_patterns(texts: Iterable[str]) -> str:
    ordered = sorted(set(texts), key=len, reverse=True)
    return "|".join(r"\s+".join(map(re.escape, text.split())) for text in ordered) or "(?!)"


def build_letters(
    study: Study, export: StudyExport, ranking: Ranking, problems: Problems
) -> list[Document]:
    review, marks = ranking.review, ranking.marks
    results = {row["proposal"]: row for row in tabulate_funding(ranking).to_dict("records")}
    records = {
        to_text(x["proposal"]).casefold(): x for x in export.tables["Proposals"].to_records()
    }
    comments, redactor = _collect_comments(export, ranking), _CommentRedactor(export, ranking)
    mark_indices: dict[int, list[int]] = {}
    for mark_index, index in enumerate(marks.proposals[marks.proposal].tolist()):
        mark_indices.setdefault(index, []).append(mark_index)
    letters = []
    for index, proposal in enumerate(review.proposals.tolist()):
        result, title = results[proposal], "" if review.title is None else review.title[index]
        reviews = []
        for mark_index in mark_indices.get(index, ()) if result["outcome"] != "withdrawn" else ():
            reviewer = review.reviewers[marks.reviewers[marks.reviewer[mark_index]]]
            original = comments.get((proposal.casefold(), reviewer.casefold()), "")
            if (text := redactor.redact_comment(original, (proposal, title))) != original:
                problems.add_warning(f"letter for {proposal}", describe_redaction(original, text))
            reviews.append((marks.value[mark_index], _format_marks(ranking, mark_index), text))
        applicant = to_text(records.get(proposal.casefold(), {}).get("applicant"))
        paragraphs = [
            ("Heading 1", study.settings.title or "Outcome of your proposal"),
            ("Heading 2", f"Proposal {proposal}" + f": {title}" * bool(title)),
            ("Normal", f"Dear {applicant or 'applicant'},"),
            ("Normal", " ".join(_describe_outcome(result))),
            *_describe_reviews(ranking, result, reviews),
            *[("Normal", f"If you have a question, please contact {study.settings.contact}.")]
            * bool(study.settings.contact),
        ]
        letters.append(
            Document(proposal, partial(_encode_letter, paragraphs), " - letter.docx", "applicants")
        )
    if pending := [name for name, result in results.items() if result["outcome"] == "pending"]:
        problems.add_warning(
            "",
            f"the letters for {format_list(pending)} say that no decision has been taken. Set "
            "lottery_seed, or settle them in Decisions, and make the letters again.",
        )
    if unmarked := [name for name, result in results.items() if result["note"] == "no marks"]:
        message = (
            f"the letters for {format_list(unmarked)} say not funded, but these have no marks."
        )
        problems.add_warning("", message)
    return letters


def _collect_comments(export: StudyExport, ranking: Ranking) -> dict[tuple[str, str], str]:
    """Return each review's comments for the applicant, from the latest stage that has any."""
    stages = [name.casefold() for name in ranking.review.stages]
    stages = stages[: stages.index(ranking.stage_name.casefold()) + 1]
    texts: dict[tuple[str, str], dict[int, set[str]]] = {}
    for record in export.tables["Marks"].to_records():
        proposal, reviewer, stage = (
            to_text(record[x]).casefold() for x in ("proposal", "reviewer", "stage")
        )
        if (
            (text := to_text(record["comments_for_applicant"]))
            and stage in stages
            and not record.get("exclude")
        ):
            texts.setdefault((proposal, reviewer), {}).setdefault(stages.index(stage), set()).add(
                text
            )
    return {pair: "\n".join(sorted(by_stage[max(by_stage)])) for pair, by_stage in texts.items()}


def _format_marks(ranking: Ranking, mark_index: int) -> str:
    grades = {value: grade for grade, value in parse_grades(ranking.options.grades).items()}
    values = {
        name: ranking.stage.criteria[name].value[mark_index] for name in ranking.review.weights
    }
    texts = {name: grades.get(value, f"{value:.4g}") for name, value in values.items()}
    if len(texts) == 1:
        return f"Mark: {texts.popitem()[1]}"
    return "; ".join(f"{name}: {text}" for name, text in texts.items())


def _describe_outcome(result: Mapping[Any, Any]) -> list[str]:
    """The reason in Decisions is left out, since it may concern other people."""
    outcome, note = result["outcome"], result["note"]
    sentences = [_OUTCOME_TEXTS[outcome]]
    if outcome == "funded" and result["amount"] > 0:
        sentences.append(f"The amount awarded is {result['amount']:,.2f}".removesuffix(".00") + ".")
    if result["drawn"] is True and outcome == "funded":
        sentences.append("It was drawn by lot from proposals that the marks could not separate.")
    if outcome == "reserve":
        if result["drawn"] is False:
            sentences.append(
                "It entered a lottery among proposals that the marks could not separate, and was "
                "not drawn."
            )
        sentences.append(
            f"It is number {result['reserve_order']:.0f} on the reserve list, which is used only "
            "if funds are released."
        )
    if outcome == "rejected" and note.startswith("ineligible"):
        misses = [
            x
            for x in note.removeprefix("ineligible: ").split("; ")
            if re.search(" is (below|above) ", x)
        ]
        sentences.append(
            f"Its mean mark missed a threshold: {'; '.join(misses)}."
            if misses
            else "It was not eligible for this call."
        )
    return sentences


def _describe_reviews(
    ranking: Ranking, result: Mapping[Any, Any], reviews: Sequence[tuple[float, str, str]]
) -> list[Paragraph]:
    if not reviews:
        return []
    options = ranking.options
    summary = (
        f"Your proposal had {format_count(len(reviews), 'review')}, with a mean mark of "
        f"{result['mean_mark']:.2f}."
    )
    if options.model != "mean" and not np.isnan(result["score"]):
        summary += (
            " Allowing for how strictly and how consistently each reviewer marks, its score is "
            f"{result['score']:.2f}."
        )
    if not options.grades:
        has_scale = None not in (options.lowest_mark, options.highest_mark)
        summary += (
            f" Marks run from {options.lowest_mark:g} to {options.highest_mark:g}."
            if has_scale
            else ""
        )
        summary += f" {'Higher' if ranking.direction > 0 else 'Lower'} marks are better."
    paragraphs = [("Normal", summary)]
    # In order of marks, because the order of ids would link a reviewer's reviews across letters.
    for number, (_, marks, comment) in enumerate(sorted(reviews, reverse=ranking.direction > 0), 1):
        paragraphs += [("Heading 3", f"Review {number}"), ("Normal", marks)]
        paragraphs += [("Quote", line) for line in comment.splitlines() if line.strip()]
    return paragraphs


def _encode_letter(paragraphs: Sequence[Paragraph]) -> bytes:
    import docx
    from docx.shared import Mm

    document, buffer = docx.Document(), io.BytesIO()
    properties, page = document.core_properties, document.sections[0]
    properties.author = properties.last_modified_by = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    page.page_width, page.page_height = Mm(210), Mm(297)
    for style, text in paragraphs:
        document.add_paragraph(replace_illegal_characters(text), style)
    document.save(buffer)
    return buffer.getvalue()
