"""The names that `import sejxl` offers."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

from sejxl.classical.functions.decision_maker import cdf, compare, quantiles, scores, weights
from sejxl.classical.functions.distributions import fit_distributions
from sejxl.classical.functions.protocols import (
    compare_groups,
    compare_holdout,
    compute_agreement,
    compute_means,
    summarise_branches,
)
from sejxl.classical.functions.validation import (
    crossval,
    diagnose,
    meaning,
    reh,
    reh_test,
    robustness,
)
from sejxl.classical.options import ClassicalSettings
from sejxl.core.errors import FileError, InputError, LimitError, Problem, Problems, SejError
from sejxl.dependence.functions.comparison import arc_errors, group_test, method_test
from sejxl.dependence.functions.dcalibration import (
    bootstrap,
    dcalibration,
    dcompare,
    pool_correlation,
)
from sejxl.dependence.functions.networks import arcs, bounds, correlation, hellinger, questions
from sejxl.dependence.functions.sampling import sample
from sejxl.dependence.options import DependenceSettings
from sejxl.ranking.functions.assignment import assign_reviewers
from sejxl.ranking.functions.scoring import (
    criterion_scores,
    explain_scores,
    funding,
    groups,
    intervals,
    list_awards,
    rank,
    reviewers,
    stage_reviewers,
    stages,
    summarise_awards,
    to_discuss,
)
from sejxl.ranking.options import RankingSettings
from sejxl.study.check import check
from sejxl.study.dispatch import call
from sejxl.study.loading import read_studies, resolve_study
from sejxl.study.model import Study
from sejxl.study.registry import detect_kinds
from sejxl.workflow.anonymise import anonymise
from sejxl.workflow.assign import write_assignment
from sejxl.workflow.collect import collect_forms
from sejxl.workflow.convert import convert
from sejxl.workflow.feedback import make_feedback
from sejxl.workflow.forms import make_forms
from sejxl.workflow.run import check_files, run
from sejxl.workflow.templates import create_template
from sejxl.workflow.word_report import draw_figures, write_report

__all__ = [
    "FileError",
    "InputError",
    "LimitError",
    "Problem",
    "SejError",
    "Study",
    "anonymise",
    "arc_errors",
    "arcs",
    "assign_reviewers",
    "bootstrap",
    "bounds",
    "call",
    "cdf",
    "check",
    "check_files",
    "collect_forms",
    "compare",
    "compare_groups",
    "compare_holdout",
    "compute_agreement",
    "compute_means",
    "convert",
    "correlation",
    "create_template",
    "criterion_scores",
    "crossval",
    "dcalibration",
    "dcompare",
    "diagnose",
    "draw_figures",
    "explain_scores",
    "fit_distributions",
    "from_tables",
    "funding",
    "group_test",
    "groups",
    "hellinger",
    "intervals",
    "list_awards",
    "make_feedback",
    "make_forms",
    "meaning",
    "method_test",
    "pool_correlation",
    "quantiles",
    "questions",
    "rank",
    "read",
    "read_all",
    "reh",
    "reh_test",
    "reviewers",
    "robustness",
    "run",
    "sample",
    "scores",
    "stage_reviewers",
    "stages",
    "summarise_awards",
    "summarise_branches",
    "to_discuss",
    "weights",
    "write_assignment",
    "write_report",
]


class Settings(ClassicalSettings, DependenceSettings, RankingSettings, total=False):
    """The settings of every kind of study, as keyword arguments."""


def read(path: str | os.PathLike[str], **settings: Unpack[Settings]) -> Study:
    """Read and validate the study in a file.

    Parameters
    ----------
    path : str or path
        A workbook, or any other file that `sejxl run` takes.
    **settings
        Settings that override the file's own.

    Returns
    -------
    Study
        The validated study.

    Raises
    ------
    InputError
        With every problem, if the study has errors.
    """
    return _validate_study(resolve_study(path, settings))


def read_all(path: str | os.PathLike[str], **settings: Unpack[Settings]) -> list[Study]:
    """Read and validate the studies in a workbook that has a sheet for each.

    Parameters
    ----------
    path : str or path
        The workbook.
    **settings
        Settings that override the file's own.

    Returns
    -------
    list of Study
        In the order of the sheets.
    """
    try:
        studies = read_studies(Path(path), settings=settings)
    except FileError as error:
        raise FileError(f"{path}: {error}") from error
    return [_validate_study(study) for study in studies]


def from_tables(tables: Mapping[str, object], **settings: Unpack[Settings]) -> Study:
    """Build and validate a study from DataFrames or lists of rows.

    Parameters
    ----------
    tables : mapping
        Each table by its name, as in `{"answers": frame}`.
    **settings
        Settings that override a Settings table.

    Returns
    -------
    Study
        The validated study.
    """
    return _validate_study(resolve_study(tables, settings))


def _validate_study(study: Study) -> Study:
    problems = (x for kind in detect_kinds(study) for x in study.collect_problems(kind.read))
    Problems(problems).raise_errors()
    return study
