"""Analyse or check the studies in files and directories."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

from sejxl.core.errors import FileError, Problems
from sejxl.core.formatting import format_count
from sejxl.study.provenance import RESULTS_SUFFIX, add_checksum, compute_source_key
from sejxl.study.registry import create_study
from sejxl.study.sources import Source, find_sources
from sejxl.workflow.batch import Analysis, check_batch, run_batch
from sejxl.workflow.command import CommandResult, PathInput, Paths, list_paths
from sejxl.workflow.fields import read_fields
from sejxl.workflow.output_directory import OutputDirectory
from sejxl.workflow.results import build_summary_workbook
from sejxl.workflow.summary import StudyOutcome, build_summary_report

_LARGE_BATCH_SIZE = 10


@dataclass
class RunResult(CommandResult):
    """The outcome of `run`. `files` ends with the summary.

    `problems` has the studies' errors, and warnings about the output files.

    Attributes
    ----------
    studies : list of StudyOutcome
        Each with `name`, `path`, `failed`, `errors` and `results`, its workbook's file name.
    main_file : Path or None
        The workbook to open first: a single study's results, or else the summary.
    """

    studies: list[StudyOutcome] = field(default_factory=list)
    main_file: Path | None = None


def run(
    paths: Paths,
    output_directory: PathInput | None = "results",
    *,
    studies: PathInput | None = None,
    jobs: int | None = 1,
    on_study: Callable[[Analysis], None] | None = None,
    with_tables: bool = False,
    **settings: object,
) -> RunResult:
    """Analyse studies, and write a results workbook for each and a summary of all.

    Parameters
    ----------
    paths : path or iterable of paths
        Files, or directories to search.
    output_directory : path or None, default "results"
        None writes no files.
    studies : path, optional
        A table with the columns study and field, by which the summary groups its tests.
    jobs : int or None, default 1
        The number of processes; None is one per core.
    on_study : callable, optional
        Called after each study, with an object whose `outcome.problems` include the warnings.
    with_tables : bool, default False
        Whether that object's `tables` has the results, as `sejxl run --json` prints them.
    **settings
        Settings to change for every study, and `mapping`.

    Returns
    -------
    RunResult
        A study with errors does not stop the others.
    """
    create_study({}).with_settings(**settings)
    directory = None if output_directory is None else Path(output_directory)
    fields = read_fields(Path(studies)) if studies else {}
    field_sources = find_sources([Path(studies)]) if studies else []
    roots = list_paths(paths)
    sources, result = _find_studies(roots, directory, field_sources), RunResult()
    inputs = [source.path for source in (*sources, *field_sources)]
    output = OutputDirectory(directory, inputs) if directory else None
    for analyses in run_batch(sources, directory, settings, tables=with_tables, jobs=jobs):
        if output and len(sources) >= _LARGE_BATCH_SIZE:
            import_module("scipy.stats")  # for the summary, while the workers are still busy
        for analysis in _save_results(analyses, output, result.problems) if output else analyses:
            if on_study:
                on_study(analysis)
            result.studies.append(outcome := analysis.outcome.drop_details())
            result.problems += outcome.errors
    completed = [outcome for outcome in result.studies if not outcome.failed]
    result.message = f"{format_count(len(completed), 'study')} analysed"
    if warning_count := sum(outcome.warning_count for outcome in completed):
        result.message += f", with {format_count(warning_count, 'warning')}"
    if failure_count := len(result.studies) - len(completed):
        result.message += f"; {failure_count:,} not, because of errors"
    result.message += "."
    if output:
        result.files = [output.path / outcome.results for outcome in completed]
        result.files.append(_save_summary(result, roots, fields, output))
        result.main_file = result.files[0 if len(result.studies) == 1 else -1]
    return result


def _save_results(
    analyses: list[Analysis], output: OutputDirectory, notices: Problems
) -> list[Analysis]:
    """Write the workbooks of one source file, and rename its results that are out of date."""
    saved = []
    for analysis in analyses:
        outcome, key = analysis.outcome, analysis.source_key
        name = outcome.name.replace("/", " - ")
        if outcome.failed:
            output.retire_unkeyed_results(name, notices)
        else:
            try:
                path = output.write_document(
                    name, RESULTS_SUFFIX, analysis.workbook, [key], notices
                )
            except FileError as error:
                analysis = Analysis(replace(outcome, problems=(*error.problems, *outcome.problems)))
            else:
                analysis = replace(analysis, outcome=replace(outcome, results=path.name))
        saved.append(analysis)
    file_key = compute_source_key(analyses[0].outcome.path, output.path)
    output.retire_results(file_key, {analysis.source_key for analysis in saved}, notices)
    return saved


def _save_summary(
    result: RunResult, roots: list[Path], fields: dict[str, str], output: OutputDirectory
) -> Path:
    key = " ".join(sorted(compute_source_key(root, output.path) for root in roots))
    workbook = build_summary_workbook(build_summary_report(result.studies, fields))
    # The summary of one study adds nothing to its results, so any run may replace it.
    content = add_checksum(workbook, key if len(result.studies) > 1 else "")
    return output.write_document("summary", ".xlsx", content, [key, ""], result.problems)


def check_files(
    paths: Paths, *, jobs: int | None = 1, **settings: object
) -> Iterator[StudyOutcome]:
    """Find every problem of the studies in files and directories, as `sejxl check` does.

    Parameters
    ----------
    paths : path or iterable of paths
        Files, or directories to search.
    jobs : int or None, default 1
        The number of processes; None is one per core.
    **settings
        Settings to change for every study, and `mapping`.

    Returns
    -------
    iterator of StudyOutcome
        Each with `name`, `path`, `failed` and `problems`.
    """
    create_study({}).with_settings(**settings)
    batches = check_batch(_find_studies(list_paths(paths), Path("results"), []), settings, jobs)
    return (analysis.outcome for analyses in batches for analysis in analyses)


def _find_studies(
    roots: list[Path], output_directory: Path | None, excluded: list[Source]
) -> list[Source]:
    excluded_paths = {source.path.resolve() for source in excluded}
    sources = find_sources(roots, output_directory)
    if sources := [source for source in sources if source.path.resolve() not in excluded_paths]:
        return sources
    raise FileError(f"No studies were found in {', '.join(map(str, roots))}.")
