"""Listing every problem of a study."""

from collections.abc import Sequence

import pandas as pd

from sejxl.core.errors import Problem, Problems, SejError, merge_repeats
from sejxl.study.declaration import SETTINGS, Argument, CellFunction
from sejxl.study.kind import StudyKind
from sejxl.study.loading import StudyInput, resolve_study
from sejxl.study.model import Study
from sejxl.study.read_log import summarise_read_log
from sejxl.study.registry import detect_kinds


def declare_check(kinds: Sequence[StudyKind]) -> CellFunction:
    """Declare SEJ_CHECK, which takes the tables of every kind."""
    owners: dict[str, str] = {}
    for kind in kinds:
        for table in kind.tables:
            owners.setdefault(table.name, kind.description)
    arguments = [Argument(x.lower(), f"The {x} table of {y}.", table=x) for x, y in owners.items()]
    arguments.insert(2, SETTINGS)
    return CellFunction("SEJ_CHECK", kinds[0].name, tuple(arguments), check)


def check(study: StudyInput, **settings: object) -> pd.DataFrame:
    """Lists every error and warning in the tables, each with its location.

    Errors come first and stop the other functions; warnings do not.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        The study to check.
    **settings
        Settings that override the study's own.

    Returns
    -------
    DataFrame
        Columns: `level`, `where`, `problem`. Without problems, the one row has the level `ok`.
    """
    study = resolve_study(study, settings)
    rows, summary = tabulate_problems(find_problems(study)), summarise_read_log(study)
    if rows.empty:
        rows.loc[0] = ["ok", "", f"No problems were found. {summary}"]
    elif summary:
        rows.loc[len(rows)] = ["read", "", summary]
    return rows


def find_problems(study: Study) -> list[Problem]:
    problems = Problems(study.source_problems)
    try:
        for kind in detect_kinds(study):
            found = study.collect_problems(kind.read)
            problems += found
            if not found.has_errors:
                problems += kind.collect_warnings(study)
    except SejError as error:
        problems += error.problems
    return sorted(merge_repeats(problems), key=lambda problem: problem.level)


def tabulate_problems(problems: list[Problem]) -> pd.DataFrame:
    rows = [(problem.level, problem.where, problem.sentence) for problem in problems]
    return pd.DataFrame(rows, columns=["level", "where", "problem"])
