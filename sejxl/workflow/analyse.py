"""The full analysis of a study, whichever kinds of table it holds."""

from sejxl.core.errors import InputError, Problems, SejError
from sejxl.output.report import Report
from sejxl.study.check import find_problems
from sejxl.study.model import Study
from sejxl.study.registry import detect_kinds


def analyse_study(study: Study) -> Report:
    """Raise InputError, with every problem, if the study has errors."""
    problems = Problems(find_problems(study))
    problems.raise_errors()
    report = Report(problems=list(problems))
    try:
        for kind in detect_kinds(study):
            report.extend(kind.build_report(study))
    except SejError as error:
        # An error does not hide the warnings.
        raise InputError(dict.fromkeys([*error.problems, *problems])) from error
    return report
