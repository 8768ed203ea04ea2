"""Match a returned form's rows with the study's questions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sejxl.classical.forms.form_reader import IssuedForm, IssuedQuestion, read_answer_table
from sejxl.classical.forms.form_writer import KEY, QUESTION, REASONING, UNIT
from sejxl.classical.forms.questions import Question, normalise_wording
from sejxl.classical.tables.items import Item
from sejxl.core.errors import FileError, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, is_percent_unit, normalise_word, to_text
from sejxl.study.export import export_numbers
from sejxl.study.forms import ReturnedForm
from sejxl.tables.ids import normalise_id


@dataclass(frozen=True)
class Answer:
    item: str
    values: Mapping[str, object]  # by column of Answers, without the blank ones
    reasoning: str
    addresses: Mapping[str, str] = field(compare=False)


def match_questions(
    form: ReturnedForm, issued: IssuedForm, questions: Sequence[Question]
) -> dict[str, Item]:
    """Return the item of each question by its key. Only equal wordings match."""
    # Since the form was made, an item may have gained its question, or lost a duplicate.
    items = {
        normalise_wording(wording): x.item
        for x in questions
        for wording in (x.item.id, f"{x.item.id}: {x.item.question}")
    }
    items |= {normalise_wording(x.wording): x.item for x in questions}
    matches = {
        x.key: item for x in issued.questions if (item := items.get(normalise_wording(x.wording)))
    }
    if 2 * len(matches) <= min(len(issued.questions), len(questions)):
        example = next(x.wording for x in issued.questions if x.key not in matches)
        raise FileError(
            f"this form is from another study ({form.study_name}), or its questions were reworded: "
            f"this study has {len(matches)} of its {len(issued.questions)}, and not "
            f'"{example}". It is left out.'
        )
    return matches


def read_answers(
    form: ReturnedForm, issued: IssuedForm, items: Mapping[str, Item], problems: Problems
) -> list[Answer]:
    table, columns = read_answer_table(form, issued), issued.columns
    by_key = {question.key.casefold(): question for question in issued.questions}
    by_wording = {normalise_wording(question.wording): question for question in issued.questions}
    numbers = export_numbers(table, columns)
    faults = {(row, columns[index]): x for row, index, x in table.parse_numbers(columns).faults}
    answers = []
    for row, reasoning in enumerate(table.read_texts(REASONING)):
        values = {name: numbers[name][row] for name in columns if numbers[name][row] is not None}
        if not values and not reasoning:
            continue
        addresses = {name: f"{form.path}: {table.locate_cell(row, name)}" for name in columns}
        question = by_wording.get(normalise_wording(table[QUESTION][row]))
        question = question or by_key.get(normalise_id(table[KEY][row]).casefold())
        if question is None:
            typed = format_list(format_cell(x) for x in (*values.values(), reasoning) if x != "")
            message = f"this row belongs to no question, and is left out: {typed}."
            problems.add_warning(addresses[columns[0]], message)
            continue
        if (item := items.get(question.key)) is None:
            problems.add_error(
                addresses[columns[0]],
                f'the study has no question "{question.wording}", so the answer is left out. If '
                "you reworded it, restore this wording, collect again, and reword it afterwards.",
            )
            continue
        shown_unit = to_text(table[UNIT][row]) if UNIT in table else question.unit
        mismatch = _describe_unit_mismatch(question, shown_unit, item)
        for name, value in values.items():
            if mismatch and name != "confidence":
                # With the unit after it the number is kept, but cannot be scored until converted.
                values[name] = f"{to_text(value)} {_strip_bounds(shown_unit) or '(?)'}"
                problems.add_error(addresses[name], f"{mismatch}. Convert the number.")
            elif (row, name) in faults:
                problems.add_error(addresses[name], faults[row, name])
            else:
                values[name] = resolve_percent_sign(value, item if name != "confidence" else None)
        answers.append(Answer(item.id, values, reasoning, addresses))
    return sorted(answers, key=lambda answer: answer.item)


def resolve_percent_sign(value: object, item: Item | None) -> object:
    """Read "40%" as 0.4 for an item whose unit is not per cent, and otherwise as 40."""
    if isinstance(value, str) and re.fullmatch(r"-?[\d.]+(?:e[-+]\d+)?%", value):
        number = float(value[:-1])
        return float(f"{number / 100:.15g}") if item and not is_percent_unit(item.unit) else number
    return value


def _describe_unit_mismatch(question: IssuedQuestion, shown_unit: str, item: Item) -> str:
    issued_unit, issued_text = _normalise_unit(question.unit), format_cell(question.unit)
    if issued_unit not in map(_normalise_unit, (shown_unit, _strip_bounds(shown_unit))):
        return f"the expert changed the unit from {issued_text} to {format_cell(shown_unit)}"
    if question.unit and issued_unit != _normalise_unit(item.unit):
        return f"the form's unit is {issued_text}, the study's {format_cell(item.unit)}"
    return ""


def _strip_bounds(unit: str) -> str:
    return re.sub(r"\s*\([^()]*\)$", "", unit)


def _normalise_unit(unit: str) -> str:
    return normalise_word(unit) + "%" * is_percent_unit(unit)
