"""Merge experts' replies into Answers, which keeps a row for each expert, item and round."""

from collections.abc import Mapping, Sequence

from sejxl.classical.forms.form_reader import parse_metadata
from sejxl.classical.forms.questions import FORM_NUMBER, list_questions
from sejxl.classical.forms.replies import (
    Answer,
    match_questions,
    read_answers,
    resolve_percent_sign,
)
from sejxl.classical.forms.rounds import (
    REASONING,
    ROUND,
    SHARE,
    Record,
    get_key,
    get_last_round,
    get_round,
    index_history,
)
from sejxl.classical.tables.experts import read_invited_experts
from sejxl.classical.tables.export import list_value_columns
from sejxl.classical.tables.items import Item
from sejxl.core.errors import FileError, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import normalise_word, to_text
from sejxl.study.export import StudyExport, TableData
from sejxl.study.forms import Reply, ReturnedForm
from sejxl.study.model import Study

# A row of Answers, and the addresses of its cells if it comes from a form.
_SourcedRow = tuple[Record, Mapping[str, str]]


class AnswerCollector:
    def __init__(self, study: Study, export: StudyExport) -> None:
        self._study, self._export = study, export
        self._questions, self._columns = list_questions(study, export), list_value_columns(export)
        self._history, self._last_round = index_history(export), get_last_round(export)
        # By case-folded expert and item, and by round.
        self._rows: dict[tuple[str, str], dict[int, list[_SourcedRow]]] = {}
        for record in export.tables["Answers"].to_records():
            by_round = self._rows.setdefault(get_key(record), {})
            by_round.setdefault(get_round(record), []).append((record, {}))

    def list_recipients(self) -> Mapping[str, str]:
        return read_invited_experts(self._study)

    def has_entries(self, recipient: str) -> bool:
        return any(expert == recipient.casefold() for expert, _ in self._history)

    def read_reply(self, form: ReturnedForm) -> Reply[Answer]:
        (round_number, items), problems = self._match_form(form), Problems()
        issued = parse_metadata(form)
        if issued.columns != self._columns:
            raise FileError(
                f"this form asks for {format_list(issued.columns)}, and the study for "
                f"{format_list(self._columns)}."
            )
        shorter, longer = sorted(map(normalise_word, (form.study_name, self._study.name)), key=len)
        if all(x.wording == x.item.id for x in self._questions) and shorter not in longer:
            raise FileError(
                f"this form is from another study ({form.study_name}), and ids alone cannot "
                "show that the questions are the same. If they are, give this study that name."
            )
        answers = read_answers(form, issued, items, problems)
        if round_number == 1 < self._last_round:
            self._reject_revised_seeds(form, items, answers)
        part = repr((round_number, sorted(item.id for item in items.values())))
        return Reply(form, answers, problems, part, is_blank_valid=round_number > 1)

    def merge_replies(self, replies: Sequence[Reply[Answer]], problems: Problems) -> None:
        """A form replaces its expert's rows of its own round and items, and no others."""
        forms = sorted(((*self._match_form(x.form), x) for x in replies), key=lambda x: x[0])
        replaced: dict[str, None] = {}
        for round_number, items, reply in forms:
            for item in items.values():
                by_round = self._rows.get((reply.form.recipient.casefold(), item.id.casefold()), {})
                if any(self._has_values(x) for x, _ in by_round.pop(round_number, ())):
                    replaced[reply.form.recipient] = None
        if replaced:
            problems.add_warning(
                "", f"the forms replace the study's answers of {format_list(replaced)}."
            )
        for round_number, items, reply in forms:
            expert = reply.form.recipient
            for answer in reply.entries:
                self._add_answer(expert, answer, round_number)
            if skipped := [
                x.id for x in items.values() if not self._get_latest(expert, x.id, round_number)
            ]:
                problems.add_warning(
                    str(reply.form.path), f"{expert} did not answer {format_list(skipped)}."
                )
            self._record_form_numbers(items)
        self._export.tables["Answers"] = self._build_table()

    def _match_form(self, form: ReturnedForm) -> tuple[int, dict[str, Item]]:
        issued = parse_metadata(form)
        items = match_questions(form, issued, self._questions)
        return issued.round_number or max(self._last_round, 1) + 1, items

    def _reject_revised_seeds(
        self, form: ReturnedForm, items: Mapping[str, Item], answers: Sequence[Answer]
    ) -> None:
        """Once an expert has seen the group's answers, a resubmitted form must not alter scores."""
        expert, values = form.recipient.casefold(), {x.item: x.values for x in answers}
        if all(get_round(x[-1]) == 1 for key, x in self._history.items() if key[0] == expert):
            return
        for item in (item for item in items.values() if item.is_seed):
            first = self._get_latest(expert, item.id, 1)
            stored = {x: resolve_percent_sign(y, item) for x, y in first.items()}
            if stored != values.get(item.id, {}):
                raise FileError(
                    f"this first-round form changes the seed {item.id} of {form.recipient}, who "
                    "has already answered a later round. It is left out; to correct a slip, edit "
                    "Answers."
                )

    def _has_values(self, record: Record) -> bool:
        return any(record.get(name) is not None for name in self._columns)

    def _get_latest(self, expert: str, item: str, max_round: int) -> Record:
        """Return the values that hold after `max_round`, without the blank ones."""
        by_round = self._rows.get((expert.casefold(), item.casefold()), {})
        records = (
            x for n in sorted(by_round, reverse=True) if n <= max_round for x, _ in by_round[n]
        )
        record = next(filter(self._has_values, records), {})
        return {name: record[name] for name in self._columns if record.get(name) is not None}

    def _add_answer(self, expert: str, answer: Answer, round_number: int) -> None:
        values = self._get_latest(expert, answer.item, round_number - 1) | dict(answer.values)
        record = {"expert": expert, "item": answer.item, **values, ROUND: round_number}
        record[REASONING] = answer.reasoning or None
        by_round = self._rows.setdefault(get_key(record), {})
        by_round.setdefault(round_number, []).append((record, answer.addresses))

    def _record_form_numbers(self, items: Mapping[str, Item]) -> None:
        table = self._export.tables["Items"]
        if FORM_NUMBER not in table.header:
            table = TableData(
                [*table.header, FORM_NUMBER],
                [[*x, None] for x in table.rows],
                table.extra_count + 1,
            )
            self._export.tables["Items"] = table
        index, used = (
            table.header.index(FORM_NUMBER),
            {*map(to_text, table.get_column(FORM_NUMBER))},
        )
        keys = {item.id.casefold(): key for key, item in items.items() if key not in used}
        for row in table.rows:
            if row[index] is None and (key := keys.get(to_text(row[0]).casefold())):
                row[index] = int(key) if key.isdecimal() and key[0] != "0" else key

    def _build_table(self) -> TableData:
        expert_ranks, item_ranks = (
            {
                to_text(x).casefold(): rank
                for rank, x in enumerate(self._export.tables[name].get_column(column))
            }
            for name, column in (("Experts", "expert"), ("Items", "item"))
        )
        rows = [
            row for by_round in self._rows.values() for each in by_round.values() for row in each
        ]

        def get_sort_key(row: _SourcedRow) -> tuple[int, int, int]:
            expert, item = get_key(row[0])
            return (
                get_round(row[0]),
                expert_ranks.get(expert, len(rows)),
                item_ranks.get(item, len(rows)),
            )

        rows.sort(key=get_sort_key)
        table = self._export.tables["Answers"]
        canonical, extras = table.canonical_columns, table.extra_columns
        if ROUND not in canonical and any(get_round(record) > 1 for record, _ in rows):
            canonical.append(ROUND)
        if any(record.get(REASONING) for record, _ in rows):
            extras += [name for name in (REASONING, SHARE) if name not in extras]
        records = [x | {ROUND: x.get(ROUND) or 1} for x, _ in rows]
        cells = [list(map(record.get, (*canonical, *extras))) for record in records]
        origins = {index: addresses for index, (_, addresses) in enumerate(rows)}
        return TableData([*canonical, *extras], cells, len(extras), origins=origins)
