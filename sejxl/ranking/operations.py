"""A review's part in the shared workflow."""

from sejxl.core.errors import Problems
from sejxl.io.cells import split_words, to_text
from sejxl.ranking.forms.collector import MarkCollector
from sejxl.ranking.forms.feedback import build_feedback
from sejxl.ranking.forms.scoring_sheet import build_forms
from sejxl.ranking.functions.assignment import export_assignment
from sejxl.ranking.tables.export import COMMENT_COLUMNS, EXPORT_COLUMNS, export_tables
from sejxl.study.export import StudyExport, TableData
from sejxl.study.model import Study
from sejxl.study.operations import (
    Anonymisation,
    AnonymiseOptions,
    FormOperations,
    Operations,
    Tables,
)
from sejxl.tables.ids import get_natural_sort_key


def _plan_anonymisation(
    study: Study, export: StudyExport, options: AnonymiseOptions
) -> Anonymisation:
    has_applicant_ids = _has_applicant_ids(study)
    is_coded = options.code_subjects or has_applicant_ids
    has_titles = export.tables["Proposals"].has_values("title")
    keeps_titles = options.keep_titles and has_titles
    if has_titles and not keeps_titles:
        export.notes.add_warning("", "titles are left out; --keep-titles keeps them.")
    if not is_coded:
        export.notes.add_warning("", "proposals keep their ids; --proposals hides those too.")
    elif export.settings.pop("lottery_seed", None) is not None:
        export.notes.add_warning(
            "",
            "lottery_seed is left out: the draw depends on the proposals' ids, and the codes "
            "would give other winners.",
        )
    for row in export.tables["Decisions"].rows:
        row[2] = row[2] and "withheld"
    return Anonymisation(
        person_columns=("reviewer", "applicant", *["proposal"] * has_applicant_ids),
        coded_columns=("proposal",) * (is_coded and not has_applicant_ids),
        rosters=("Reviewers",),
        cleared_columns=("name", "topics", *COMMENT_COLUMNS, *["title"] * (not keeps_titles)),
        keyword_columns=(
            "mark",
            "eligible",
            "withdrawn",
            "include",
            "available",
            "decision",
            "reason",
        ),
        prose_columns=("title", "description"),
        sort_tables=_sort_tables,
    )


def _has_applicant_ids(study: Study) -> bool:
    """Return whether the ids of the proposals are people's names."""
    tables = (study.get_table(name, Problems()) for name in ("Marks", "Proposals"))
    return any(
        entry.rule == "proposal" and split_words(entry.subject) & {"applicant", "candidate"}
        for table in tables
        for entry in (table.context.log if table else ())
    )


def _sort_tables(tables: Tables) -> None:
    for name in EXPORT_COLUMNS.keys() - {"Criteria", "Panels"}:
        axes = ("proposal", "reviewer", "stage", "criterion")
        _sort_rows(tables[name], [axis for axis in axes if axis in tables[name].canonical_columns])


def _sort_rows(table: TableData, columns: list[str]) -> None:
    indices = [table.header.index(column) for column in columns]
    ids = {row[index] for row in table.rows for index in indices}
    ordered = sorted(ids, key=lambda cell: get_natural_sort_key(to_text(cell)))
    ranks = {cell: rank for rank, cell in enumerate(ordered)}
    table.rows.sort(key=lambda row: [ranks[row[index]] for index in indices])


OPERATIONS = Operations(
    export_tables=export_tables,
    is_planned=lambda study: "Proposals" in study.tables,
    plan_anonymisation=_plan_anonymisation,
    forms=FormOperations(
        role="reviewer", roster="Reviewers", build_forms=build_forms, create_collector=MarkCollector
    ),
    assign=export_assignment,
    build_feedback=build_feedback,
    feedback_advice="Read the reviewers' comments in the letters before you send them.",
    private_columns=("name", "applicant", "topics", *COMMENT_COLUMNS),
)
