"""The read log of a study: what became of every sheet, column and row."""

import pandas as pd

from sejxl.core.errors import Problems, SejError
from sejxl.core.formatting import format_list
from sejxl.study.model import Study
from sejxl.study.registry import detect_kinds
from sejxl.study.sheet_roles import OWN_SHEET_RULE
from sejxl.tables.context import LogEntry
from sejxl.tables.mapping import IGNORE
from sejxl.tables.summaries import is_summary_label


def collect_read_log(study: Study) -> list[LogEntry]:
    used = {table.name for kind in detect_kinds(study) for table in kind.tables}
    entries = []
    for name, grids in study.tables.items():
        if name in used:
            table = study.get_table(name, Problems())
            entries += table.context.log if table is not None else []
        else:
            is_used = name == "Settings"
            rule = name if is_used else f"this kind of study has no table {name}"
            entries += [LogEntry(x.name, f"sheet {x.name}", is_used, rule) for x in grids]
    return list(dict.fromkeys([*entries, *study.source_log]))


def tabulate_read_log(study: Study) -> pd.DataFrame:
    """Return the log, followed by the mapping that was applied."""
    rows = [*collect_read_log(study), *(("", f"map {x}", y != IGNORE, y) for x, y in study.mapping)]
    return pd.DataFrame(rows, columns=["source", "part", "used", "reading"])


def summarise_read_log(study: Study) -> str:
    """Return one line on what was read and what was not; empty for a study with errors."""
    try:
        kinds = detect_kinds(study)
    except SejError:
        return ""
    if any(study.collect_problems(kind.read).has_errors for kind in kinds):
        return ""
    contents = "; ".join(kind.describe_contents(study) for kind in kinds)
    names = [x.name for kind in kinds for x in kind.tables if x.name in study.tables]
    sources = dict.fromkeys(grid.name for name in names for grid in study.tables[name])
    unused = dict.fromkeys(
        f"{x.subject} of {x.source}" if len(sources) > 1 and x.source in sources else x.subject
        for x in collect_read_log(study)
        if not x.is_used and x.rule != OWN_SHEET_RULE
    )
    suffix = f"; not used: {format_list(unused, 12)}" if unused else ""
    return f"Read {contents} from {format_list(sources)}{suffix}."


def get_portable_mapping(study: Study) -> dict[str, str]:
    """Return the part of the mapping that the canonical tables still need when written out."""
    return {x: y for x, y in study.mapping if is_summary_label(x) and y != IGNORE}
