"""The summary of a run: a row for each study, and what the studies show together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from sejxl.core.errors import Problem
from sejxl.core.formatting import format_count, format_list
from sejxl.output.report import Report, Section
from sejxl.study.registry import get_kinds

_ERRORS_PER_STUDY = 100


@dataclass(frozen=True)
class StudyOutcome:
    """The outcome of one study. `results` is the name of its results workbook, once written."""

    name: str
    path: Path
    problems: tuple[Problem, ...]
    summary: Mapping[str, object] = field(default_factory=dict)
    results: str = ""
    dropped_warning_count: int = 0
    read_summary: str = ""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.level == "error"]

    @property
    def failed(self) -> bool:
        return any(problem.level == "error" for problem in self.problems)

    @property
    def warning_count(self) -> int:
        return len(self.problems) - len(self.errors) + self.dropped_warning_count

    def drop_details(self) -> "StudyOutcome":
        """Keep only what the summary needs, since a run keeps one for every study."""
        errors = tuple(self.errors[:_ERRORS_PER_STUDY])
        return replace(self, problems=errors, dropped_warning_count=self.warning_count)


def build_summary_report(outcomes: Sequence[StudyOutcome], fields: Mapping[str, str]) -> Report:
    """`fields` gives studies their field, by the study's name in lower case."""
    rows = [
        {
            "study": outcome.name,
            "status": "failed" if outcome.failed else "done",
            "warnings": outcome.warning_count,
            **outcome.summary,
        }
        for outcome in outcomes
    ]
    for row, outcome in zip(rows, outcomes, strict=True):
        if outcome.name.casefold() in fields:
            row["field"] = fields[outcome.name.casefold()]
    # As objects, counts stay whole numbers beside the blanks of other studies.
    studies = pd.DataFrame(rows, dtype=object).dropna(axis="columns", how="all")
    studies["results"] = [outcome.results for outcome in outcomes]
    failed = [outcome for outcome in outcomes if outcome.failed]
    report = Report(
        findings=[f"{format_count(len(outcomes) - len(failed), 'study')} analysed."],
        sections=[Section("studies", "Summary", "A row for each study in this run.", studies)],
    )
    if failed:
        names = format_list(outcome.name for outcome in failed)
        report.findings.append(f"Not analysed, for the errors on the Problems sheet: {names}.")
        errors = pd.DataFrame(
            [(each.name, error.where, error.sentence) for each in failed for error in each.errors],
            columns=["study", "where", "problem"],
        )
        meaning = "The errors that stopped studies. sejxl check lists the warnings too."
        report.sections.append(Section("problems", "Problems", meaning, errors))
    if done := [row for row in rows if row["status"] == "done"]:
        for kind in get_kinds():
            report.extend(kind.summarise_studies(pd.DataFrame(done)))
    return report
