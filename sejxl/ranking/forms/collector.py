"""Merge returned scoring sheets into the Marks table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sejxl.core.errors import FileError, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word, parse_boolean, to_text
from sejxl.io.grid import Grid, is_blank
from sejxl.ranking.forms import scoring_sheet
from sejxl.ranking.tables.export import COMMENT_COLUMNS
from sejxl.ranking.tables.headers import CONFLICT_MARKS
from sejxl.ranking.tables.plan import read_plan
from sejxl.study.export import StudyExport, TableData
from sejxl.study.forms import Reply, ReturnedForm, translate_metadata_errors
from sejxl.study.model import Study
from sejxl.tables.ids import normalise_id


@dataclass(frozen=True)
class Entry:
    """A filled row of a scoring sheet. `marks` is empty for a conflict of interest."""

    proposal: str
    marks: tuple[object, ...]
    comments: tuple[str, ...]
    addresses: tuple[str, ...] = field(compare=False)  # of the marks


class MarkCollector:
    def __init__(self, study: Study, export: StudyExport) -> None:
        plan = study.read_validated(read_plan)
        self._study_name, self._export = study.name, export
        self._rubric = scoring_sheet.read_rubric(study, export)
        self._assignments = scoring_sheet.list_assignments(plan)
        self._names = scoring_sheet.get_reviewer_names(plan)
        self._ids = {reviewer.casefold(): reviewer for reviewer in self._names}
        titles = plan.proposals.title
        self._titles = {
            x.casefold(): "" if titles is None else titles[i]
            for i, x in enumerate(plan.proposals.names)
        }
        self._conflicts = {
            (plan.proposals.names[x], plan.reviewers[y]) for x, y in np.argwhere(plan.conflicts)
        }
        self._records = export.tables["Marks"].to_records()
        self._filled = {self._get_key(x) for x in self._records if not is_blank(x["mark"])}

    def _get_key(self, record: Mapping[str, object]) -> tuple[str, ...]:
        return tuple(to_text(record[x]).casefold() for x in ("proposal", "reviewer", "stage"))

    def _make_key(self, proposal: str, reviewer: str) -> tuple[str, ...]:
        return proposal.casefold(), reviewer.casefold(), self._rubric.stage.casefold()

    def _list_missing(self, reviewer: str) -> list[str]:
        proposals = self._assignments.get(reviewer, ())
        return [x for x in proposals if self._make_key(x, reviewer) not in self._filled]

    def list_recipients(self) -> Mapping[str, str]:
        return {reviewer: self._names[reviewer] for reviewer in self._assignments}

    def has_entries(self, recipient: str) -> bool:
        return len(self._list_missing(recipient)) < len(self._assignments.get(recipient, ()))

    def read_reply(self, form: ReturnedForm) -> Reply[Entry]:
        with translate_metadata_errors():
            titles = {row[0]: "".join(row[1:]) for row in form.metadata["proposal"]}
            self._check_metadata(form, titles)
        headers = [*self._rubric.mark_headers, *scoring_sheet.LAST_HEADERS]
        grid, header_row, first_column = _locate_table(form, headers)
        entries, problems, unseen = [], Problems(), {x.casefold(): x for x in titles}
        for row in range(header_row + 1, len(grid.rows)):
            columns = range(first_column + 2, first_column + 2 + len(headers))
            *marks, conflict, public, private = cells = [grid.get_value(row, x) for x in columns]
            addresses = [f"{form.path}: {grid.locate_cell(row, column)}" for column in columns]
            proposal = unseen.pop(normalise_id(grid.get_value(row, first_column)).casefold(), None)
            is_conflict = any(
                normalise_word(x) in CONFLICT_MARKS for x in (conflict, *marks)
            ) or parse_boolean(conflict)
            if all(map(is_blank, cells)):
                continue
            if proposal is None:
                problems.add_error(
                    addresses[0], "this row is not one of the form's proposals, and is left out."
                )
            elif is_conflict is None and normalise_word(conflict) not in ("", "none", "na"):
                message = (
                    f"conflict of interest must be yes or no, not {format_cell(conflict)}. This "
                    "review is left out."
                )
                problems.add_error(addresses[len(marks)], message)
            elif is_conflict or not all(map(is_blank, (*marks, public, private))):
                comments = "" if is_conflict else to_text(public), to_text(private)
                entries.append(
                    Entry(proposal, () if is_conflict else tuple(marks), comments, tuple(addresses))
                )
        return Reply(form, entries, problems)

    def _check_metadata(self, form: ReturnedForm, titles: Mapping[str, str]) -> None:
        rubric = self._rubric
        for name, expected in (
            ("criteria", [*rubric.criteria]),
            ("scale", [rubric.scale]),
            ("stage", [rubric.stage]),
        ):
            actual = form.metadata[name][0]
            if [x.casefold() for x in actual] != [x.casefold() for x in expected if x]:
                raise FileError(
                    f"this form has the {name} {format_list(actual) or '(blank)'}, but the study "
                    f"has {format_list(expected) or '(blank)'}."
                )
        # Ids such as P1 recur in every call, so either the titles or the study's name must agree.
        matches = [
            normalise_word(self._titles.get(x.casefold())) == normalise_word(y)
            for x, y in titles.items()
            if y
        ]
        shorter, longer = sorted(map(normalise_word, (form.study_name, self._study_name)), key=len)
        if 2 * sum(matches) < len(matches) or (not matches and shorter not in longer):
            cause = (
                "its titles differ from this study's"
                if matches
                else "it has no titles to compare; if it belongs here, give this study that name"
            )
            raise FileError(f"this form is from another study ({form.study_name}): {cause}.")

    def merge_replies(self, replies: Sequence[Reply[Entry]], problems: Problems) -> None:
        """An entry replaces the study's review of that proposal; a blank row changes nothing."""
        added: list[tuple[dict[str, object], Mapping[str, str]]] = []
        for reply in replies:
            reviewer, path = (
                self._ids.get(reply.form.recipient.casefold(), reply.form.recipient),
                str(reply.form.path),
            )
            assigned = {x.casefold(): x for x in self._assignments.get(reviewer, ())}
            notes: dict[str, list[str]] = {}
            for entry in reply.entries:
                proposal = assigned.get(entry.proposal.casefold())
                if proposal is None:
                    if (entry.proposal, reviewer) not in self._conflicts:
                        notes.setdefault(
                            "is not assigned to {}, so those entries are left out", []
                        ).append(entry.proposal)
                    continue
                if not entry.marks:
                    notes.setdefault(
                        "declares a conflict of interest with {}. sejxl assign finds a replacement",
                        [],
                    ).append(proposal)
                if not entry.marks or not all(map(is_blank, entry.marks)):
                    if self._make_key(proposal, reviewer) in self._filled:
                        notes.setdefault(
                            "already has marks for {}, which this form replaces", []
                        ).append(proposal)
                    self._filled.add(self._make_key(proposal, reviewer))
                elif self._make_key(proposal, reviewer) in self._filled:
                    continue
                added += self._build_records(entry, proposal, reviewer)
            notes["has given no marks for {}"] = self._list_missing(reviewer)
            for template, proposals in notes.items():
                if proposals:
                    problems.add_warning(
                        path, f"{reviewer} {template.format(format_list(proposals, 30))}."
                    )
        replaced = {self._get_key(record) for record, _ in added}
        kept = [record for record in self._records if self._get_key(record) not in replaced]
        table = self._export.tables["Marks"]
        self._export.tables["Marks"] = TableData(
            table.header,
            [list(map(record.get, table.header)) for record in (*kept, *(x for x, _ in added))],
            table.extra_count,
            origins={index: addresses for index, (_, addresses) in enumerate(added, len(kept))},
        )

    def _build_records(
        self, entry: Entry, proposal: str, reviewer: str
    ) -> list[tuple[dict[str, object], Mapping[str, str]]]:
        ids = {"proposal": proposal, "reviewer": reviewer, "stage": self._rubric.stage or None}
        marks = (
            zip(self._rubric.criteria or [None], entry.marks, strict=True)
            if entry.marks
            else [(None, "COI")]
        )
        records: list[dict[str, object]] = [
            {**ids, "criterion": x, "mark": mark} for x, mark in marks
        ]
        records[0] |= {
            name: text or None for name, text in zip(COMMENT_COLUMNS, entry.comments, strict=True)
        }
        return [
            (x, {"mark": address}) for x, address in zip(records, entry.addresses, strict=False)
        ]


def _locate_table(form: ReturnedForm, headers: Sequence[str]) -> tuple[Grid, int, int]:
    """Return the sheet, row and first column of the header, wherever the reviewer moved it."""
    expected = [normalise_word(x) for x in (scoring_sheet.ID_HEADER, "Title", *headers)]
    matches = [
        (grid, row, words.index(expected[0]))
        for grid in form.sheets.values()
        for row, cells in enumerate(grid.rows[:50])
        if expected[0] in (words := list(map(normalise_word, cells)))
        and words[words.index(expected[0]) :][: len(expected)] == expected
    ]
    if len(matches) != 1:
        raise FileError(
            f"this form must have one table headed {format_list(headers, 30)}, but has "
            f"{len(matches)}. Undo the changes to its sheets and columns."
        )
    return matches[0]
