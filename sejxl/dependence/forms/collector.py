"""Merge experts' replies into the Arcs table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sejxl.core.errors import FileError, Problems
from sejxl.core.formatting import format_list
from sejxl.dependence.forms.questions import list_recipients
from sejxl.dependence.forms.writer import HEADER
from sejxl.io.cells import to_text
from sejxl.io.grid import is_blank
from sejxl.study.export import StudyExport, TableData, export_numbers
from sejxl.study.forms import Reply, ReturnedForm
from sejxl.study.model import Study
from sejxl.tables.context import ReadContext
from sejxl.tables.ids import normalise_id
from sejxl.tables.model import Table

_REASONING = "reasoning"


@dataclass(frozen=True)
class Entry:
    row: int  # of the exported Arcs table
    answer: object
    reasoning: str
    address: str = field(compare=False)


class ArcCollector:
    """The study's own validation then reports each infeasible answer, at its cell in the form."""

    def __init__(self, study: Study, export: StudyExport) -> None:
        self._export, self._recipients = export, list_recipients(study, export)
        self._questions = {x.casefold(): y.questions for x, y in self._recipients.items()}
        self._records = export.tables["Arcs"].to_records() if self._recipients else []

    def list_recipients(self) -> Mapping[str, str]:
        return {expert: recipient.name for expert, recipient in self._recipients.items()}

    def has_entries(self, recipient: str) -> bool:
        questions = self._questions.get(recipient.casefold(), ())
        return any(not is_blank(self._records[question.row]["answer"]) for question in questions)

    def read_reply(self, form: ReturnedForm) -> Reply[Entry]:
        """Match questions by their text, which states everything that an answer's meaning needs."""
        if not (questions := self._questions.get(form.recipient.casefold())):
            raise FileError(
                f"this form was made for {form.recipient}, who is switched off or has no arcs in "
                "this study."
            )
        headers = [
            (grid, texts)
            for grid in form.sheets.values()
            for cells in grid.rows[:20]
            if {HEADER[1], HEADER[3]} <= set(texts := list(map(to_text, cells)))
        ]
        if len(headers) != 1:
            raise FileError(f'one sheet must have the headers "{HEADER[1]}" and "{HEADER[3]}".')
        ((grid, texts),) = headers
        text_column, column = texts.index(HEADER[1]), texts.index(HEADER[3])
        rows_by_text: dict[str, list[int]] = {}
        for row in range(len(grid.rows)):
            rows_by_text.setdefault(
                normalise_id(grid.get_value(row, text_column)).casefold(), []
            ).append(row)
        questions, rows = sorted(questions), []
        for question in questions:
            if not (candidates := rows_by_text.get(question.text.casefold())):
                raise FileError(
                    f'the form lacks the question "{question.text}" The arcs or the form have '
                    "changed since it was made: restore them, or send a new form."
                )
            rows.append(candidates.pop(0))

        problems, reasoning_column = (
            Problems(),
            texts.index(HEADER[4]) if HEADER[4] in texts else len(texts),
        )
        for row in sorted(row for others in rows_by_text.values() for row in others):
            if not is_blank(cell := grid.get_value(row, column)) and cell != HEADER[3]:
                message = "this answer belongs to no question of the study, and is left out."
                problems.add_error(f"{form.path}: {grid.locate_cell(row, column)}", message)
        table = Table(
            grid.name,
            {"answer": [grid.get_value(row, column) for row in rows]},
            lambda index, _: f"{form.path}: {grid.locate_cell(rows[index], column)}",
            ReadContext(),
        )
        answers = export_numbers(table, ["answer"])["answer"]
        entries = [
            Entry(
                x.row,
                answers[i],
                to_text(grid.get_value(rows[i], reasoning_column)),
                table.locate_cell(i, ""),
            )
            for i, x in enumerate(questions)
        ]
        return Reply(form, entries if any(x is not None for x in answers) else [], problems)

    def merge_replies(self, replies: Sequence[Reply[Entry]], problems: Problems) -> None:
        entries = {x.form.recipient.casefold(): {y.row: y for y in x.entries} for x in replies}
        if replaced := [x.form.recipient for x in replies if self.has_entries(x.form.recipient)]:
            problems.add_warning(
                "", f"the forms replace the study's answers of {format_list(replaced)}."
            )
        rows = [(to_text(record["expert"]), row) for row, record in enumerate(self._records)]
        if not any(expert for expert, _ in rows):
            # Experts who have not replied get their rows too, for a later collection.
            rows = [(expert, row) for expert in self._recipients for _, row in rows]
        records, origins = [], {}
        for index, (expert, row) in enumerate(rows):
            records.append(self._records[row] | {"expert": expert})
            if entry := entries.get(expert.casefold(), {}).get(row):
                records[-1] |= {"answer": entry.answer, _REASONING: entry.reasoning or None}
                origins[index] = {"answer": entry.address}
        table = self._export.tables["Arcs"]
        is_added = _REASONING not in table.header and any(x.get(_REASONING) for x in records)
        header = table.header + [_REASONING] * is_added
        cells = [list(map(record.get, header)) for record in records]
        self._export.tables["Arcs"] = TableData(
            header, cells, table.extra_count + is_added, origins=dict(origins)
        )
