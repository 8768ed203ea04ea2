"""Analyse or check many files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sejxl.core.errors import SejError, merge_repeats
from sejxl.core.progress import report_progress
from sejxl.output.values import to_plain_rows
from sejxl.study.loading import read_studies
from sejxl.study.model import Study
from sejxl.study.provenance import compute_source_key
from sejxl.study.read_log import summarise_read_log
from sejxl.study.sources import Source
from sejxl.workflow.analyse import analyse_study
from sejxl.workflow.formulas import collect_formula_warnings
from sejxl.workflow.process_pool import map_in_processes
from sejxl.workflow.record import record_input
from sejxl.workflow.results import build_results_workbook
from sejxl.workflow.summary import StudyOutcome

Tables = dict[str, list[dict[str, object]]]


@dataclass(frozen=True)
class Analysis:
    """One study's outcome, and the results that were requested."""

    outcome: StudyOutcome
    workbook: bytes = b""
    source_key: str = ""
    tables: Tables = field(default_factory=dict)


def run_batch(
    sources: Sequence[Source],
    output_directory: Path | None,
    settings: Mapping[str, object] | None = None,
    *,
    tables: bool = False,
    jobs: int | None = None,
) -> Iterator[list[Analysis]]:
    """Analyse each source, in order. Workbooks are built for `output_directory`, not written."""
    analyse = partial(_analyse_study, output_directory=output_directory, with_tables=tables)
    return _map_sources("Analysing", analyse, sources, settings, jobs)


def check_batch(
    sources: Sequence[Source], settings: Mapping[str, object] | None = None, jobs: int | None = None
) -> Iterator[list[Analysis]]:
    return _map_sources("Checking", _check_study, sources, settings, jobs)


def _analyse_study(
    study: Study, source: Source, *, output_directory: Path | None, with_tables: bool
) -> Analysis:
    report, record = analyse_study(study), record_input(study)
    tables: Tables = {}
    if with_tables:
        frames = {x.key: x.table for x in (*report.sections, *record.sections) if x.key}
        for key, frame in (report.data_tables | frames).items():
            if frame is not None:
                names = [str(name) for name in frame.columns]
                tables[key] = [
                    {name: None if x == "" else x for name, x in zip(names, row, strict=True)}
                    for row in to_plain_rows(frame)
                ]
        tables["read_summary"] = [{"summary": record.read_summary}]
    outcome = StudyOutcome(
        study.name,
        source.path,
        tuple(report.problems),
        report.summary,
        read_summary=record.read_summary,
    )
    if output_directory is None:
        return Analysis(outcome, tables=tables)
    key = compute_source_key(source.path, output_directory, study.name.removeprefix(source.name))
    workbook = build_results_workbook(study, report, record=record, source_key=key)
    return Analysis(outcome, workbook, key, tables)


def _check_study(study: Study, source: Source) -> Analysis:
    # Some errors, such as a method that these data cannot support, arise only in the analysis.
    problems = (*analyse_study(study).problems, *collect_formula_warnings(source.path, study))
    summary = summarise_read_log(study)
    return Analysis(StudyOutcome(study.name, source.path, problems, read_summary=summary))


def _map_sources(
    task: str,
    function: Callable[[Study, Source], Analysis],
    sources: Sequence[Source],
    settings: Mapping[str, object] | None,
    jobs: int | None,
) -> Iterator[list[Analysis]]:
    process_source = partial(_process_source, function, settings or {})
    results = map_in_processes(
        process_source, sources, jobs, lambda x: [_record_failure(x, MemoryError())]
    )
    report_progress(task, 0, len(sources))
    for completed_count, analyses in enumerate(results, 1):
        yield analyses
        report_progress(task, completed_count, len(sources))


def _process_source(
    function: Callable[[Study, Source], Analysis], settings: Mapping[str, object], source: Source
) -> list[Analysis]:
    try:
        studies = read_studies(source.path, source.name, settings)
    except Exception as error:
        return [_record_failure(source, error)]
    analyses = []
    for study in studies:
        try:
            analyses.append(function(study, source))
        except Exception as error:
            analyses.append(_record_failure(replace(source, name=study.name), error))
    return analyses


def _record_failure(source: Source, error: Exception) -> Analysis:
    if isinstance(error, MemoryError):
        error = SejError("the calculation was terminated, probably for lack of memory.")
    elif not isinstance(error, SejError):
        error = SejError(f"sejxl failed on this file with an internal error ({error!r}).")
    return Analysis(StudyOutcome(source.name, source.path, tuple(merge_repeats(error.problems))))
