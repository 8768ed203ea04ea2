"""What results record about their input: its canonical tables, the read log and the audit."""

import hashlib
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import pandas as pd
import scipy

from sejxl.core.version import VERSION
from sejxl.io.grid import Grid, is_blank
from sejxl.output.report import Section
from sejxl.study.export import TableData
from sejxl.study.model import Study
from sejxl.study.read_log import summarise_read_log, tabulate_read_log
from sejxl.study.registry import detect_kinds, get_rules
from sejxl.workflow.command import export_study, list_setting_names


@dataclass(frozen=True)
class InputRecord:
    tables: dict[str, Grid]  # the header is the first row
    read_summary: str
    sections: list[Section]


def record_input(study: Study) -> InputRecord:
    private = {name for kind in detect_kinds(study) for name in kind.operations.private_columns}
    exported = export_study(study).tables.items()
    tables = {name: _select_used_columns(x, private) for name, x in exported if x.rows}
    summary = summarise_read_log(study)
    settings = {name: getattr(study.settings, name) for name in list_setting_names(study)}
    audit = [
        ("study", study.name),
        ("input_hash", _hash_input(study, tables)),
        *(
            (name, str(x))
            for name, x in settings.items()
            if name.endswith("_seed") and x is not None
        ),
        ("sejxl", VERSION),
        ("python", platform.python_version()),
        *((library.__name__, library.__version__) for library in (np, scipy, pd)),
    ]
    meaning = (
        "What is needed to repeat this calculation. The hash covers the input tables as read and "
        "the settings that affect results; running this workbook again gives the same hash."
    )
    sections = [
        Section("read_log", "Read log", summary, tabulate_read_log(study), part="workbook"),
        Section(
            "audit",
            "Audit",
            meaning,
            pd.DataFrame(audit, columns=["name", "value"]),
            part="workbook",
        ),
    ]
    return InputRecord(tables, summary, sections)


def _select_used_columns(table: TableData, private: set[str]) -> Grid:
    def is_used(index: int, name: str) -> bool:
        if index == 0 or table.id_column_start is not None:
            return True
        return name not in private and not all(
            map(is_blank, set(map(itemgetter(index), table.rows)))
        )

    indices = [index for index, name in enumerate(table.canonical_columns) if is_used(index, name)]
    rows: list[Sequence[object]] = [table.header, *table.rows]
    return Grid(list(zip(*(map(itemgetter(index), rows) for index in indices), strict=True)))


def _hash_input(study: Study, tables: dict[str, Grid]) -> str:
    settings = study.changed_settings.items()
    relevant = [x for x in settings if get_rules()[x[0]].affects_results and x[0] != "decimal"]
    digest = hashlib.sha256(ascii(relevant).encode())
    for name, table in sorted(tables.items()):
        digest.update(name.encode())
        for index in range(len(table.rows[0])):
            column = list(map(itemgetter(index), table.rows))
            # A workbook stores 16 significant digits, and does not distinguish 1 from 1.0.
            texts = {
                x: f"{x:.16g}" if isinstance(x, int | float) else ascii(x or "")
                for x in set(column)
            }
            digest.update(f"[{','.join(map(texts.__getitem__, column))}]".encode())
    return digest.hexdigest()[:40]
