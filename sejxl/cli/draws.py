"""Write draws of an elicitation's targets, correlated by the study's dependence tables if any."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from sejxl.classical.functions.decision_maker import build_model
from sejxl.classical.functions.protocols import tabulate_means
from sejxl.classical.functions.sentences import METHOD_NAMES, describe_tail_effect
from sejxl.classical.numerics.branches import list_nodes
from sejxl.classical.tables.plausibility import collect_warnings
from sejxl.classical.tables.reader import read_elicitation
from sejxl.core.errors import Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.dependence.functions.dcalibration import pool_correlation
from sejxl.dependence.functions.sampling import sample
from sejxl.io.atomic import write_new_file
from sejxl.io.delimited import encode_csv
from sejxl.output.book import HEADER, Book
from sejxl.study.model import Study
from sejxl.study.registry import detect_kinds
from sejxl.workflow.command import CommandResult, load_study


def write_draws(
    path: Path, output: Path, count: int, settings: Mapping[str, object]
) -> CommandResult:
    """Write `count` draws to the new file `output`: a column per target, a row per draw."""
    study = load_study(path, settings)
    model = build_model(study, {})
    panel, options = model.panel, model.options
    problems = Problems([*study.collect_problems(read_elicitation), *collect_warnings(study)])
    targets = [item for item, is_seed in zip(panel.items, panel.seeds, strict=True) if not is_seed]
    matrix = _pool_target_correlations(study, targets, problems)
    draws = sample(study, count, matrix=matrix)
    for sentence in describe_tail_effect(model, tabulate_means(model)[~panel.seeds]):
        problems.add_warning("", sentence)
    description = (
        f"{format_count(count, 'draw')} of {format_count(len(targets), 'target')}, pooled with "
        f"{METHOD_NAMES[options.method]} (random seed {options.random_seed}). The targets are "
        + ("independent" if matrix is None else "correlated by the pooled rank correlations")
        + (", and branches are then rescaled to their total." if list_nodes(panel) else ".")
    )
    rows = draws.to_numpy().tolist()
    if output.suffix.lower() == ".csv":
        content = encode_csv([targets, *([x if x == x else None for x in row] for row in rows)])
    else:
        content = _encode_workbook(targets, rows, description, problems)
    write_new_file(output, content)
    return CommandResult([output], problems, f"Wrote {output}: {description}")


def _pool_target_correlations(
    study: Study, targets: list[str], problems: Problems
) -> pd.DataFrame | None:
    if "dependence" not in (kind.name for kind in detect_kinds(study)):
        return None
    matrix, folded_targets = pool_correlation(study), set(map(str.casefold, targets))
    variables = matrix.columns[1:]
    target_mask = [name.casefold() in folded_targets for name in variables]
    if not all(target_mask):
        other_names = format_list(variables[[not is_target for is_target in target_mask]])
        problems.add_warning(
            "", f"the elicited correlations of {other_names} are not used: these are not targets."
        )
    return matrix.loc[target_mask, [True, *target_mask]] if sum(target_mask) > 1 else None


def _encode_workbook(
    targets: list[str], rows: list[list[float]], description: str, problems: Problems
) -> bytes:
    book = Book("Draws", large=True)
    sheet = book.add_sheet("Draws", gridlines=True)
    sheet.set_column(0, len(targets) - 1, 14)
    sheet.freeze_panes(1, 0)
    for column, target in enumerate(targets):
        book.write_cell(sheet, 0, column, target, book.get_format(HEADER, align="right"))
    for row_index, row in enumerate(rows, 1):
        for column, value in enumerate(row):
            if value == value:
                sheet.write_number(row_index, column, value)
    notes = [("", [description]), ("Warnings", list(map(str, problems)))]
    book.write_page("About", "Random draws", notes)
    return book.to_bytes()
