"""Replace people by codes in a report, without changing any number.

Ids are replaced after the readers have sorted them, so Monte Carlo results equal the workbook's.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sejxl.output.report import Chart, Report, Section
from sejxl.study.model import Study
from sejxl.study.redaction import Redactor
from sejxl.study.registry import detect_kinds
from sejxl.workflow.anonymise import collect_person_names

# A report may truncate the user's text, but not to fewer characters than this.
_PREFIX_LENGTH = 12


def assign_codes(study: Study) -> dict[str, str]:
    """Return codes by id, in the readers' order of the ids.

    The numbering depends on the study's cells: it is repeatable, but a reader cannot derive it.
    """
    ids: dict[str, str] = {}
    kinds = detect_kinds(study)
    for kind in kinds:
        kind.rename_people(
            study.read_validated(kind.read), lambda x: ids.setdefault(x.casefold(), x)
        )
    rows = sorted(repr(tuple(row)) for row in _iter_rows(study))
    secret = hashlib.sha256("".join(rows).encode(errors="replace")).digest()
    order = sorted(ids, key=lambda x: hashlib.sha256(secret + x.encode(errors="replace")).digest())
    prefix = next((x.operations.forms.role[0].upper() for x in kinds if x.operations.forms), "X")
    # A code must not be mistaken for somebody else's id.
    while any(re.fullmatch(rf"{prefix}\W?\d+", x, re.IGNORECASE) for x in ids):
        prefix += "X"
    numbers = {x: f"{number:0{len(str(len(ids)))}}" for number, x in enumerate(order, 1)}
    return {name: prefix + numbers[x] for x, name in ids.items()}


def rename_people(study: Study, codes: Mapping[str, str]) -> Study:
    by_key = {name.casefold(): code for name, code in codes.items()}
    coded = study.with_tables({})
    for kind in detect_kinds(study):
        value = kind.rename_people(study.read_validated(kind.read), lambda x: by_key[x.casefold()])
        coded.tables.cache |= study.with_validated(kind.read, value).tables.cache
    return coded


def hide_people(report: Report, study: Study, codes: Mapping[str, str]) -> Report:
    """Remove what still identifies people: names in the user's texts, and alphabetical order."""
    ranks = {code: rank for rank, code in enumerate(codes.values())}
    sections = [_sort_section(section, ranks) for section in report.sections]
    names = {*codes, *collect_person_names(study)}
    redact_text = Redactor(names, keep_lower_case=True).redact_text
    cells = {x for row in _iter_rows(study) for x in row}
    user_texts = {x for x in cells if isinstance(x, str) and x.strip() not in names}
    user_texts |= {report.title, report.introduction}
    replacements, counts = {}, Counter[str]()
    for text in sorted(filter(lambda x: redact_text(x) != x, map(str.strip, user_texts))):
        # Distinct texts stay distinct, since they may be ids.
        counts[stem := redact_text(text)] += text not in replacements
        replacements[text] = stem if counts[stem] == 1 else f"{stem} ({counts[stem]})"
    # sejxl's own wording is left alone, even if a reviewer is called Mark or Low.
    prefixes = {r"\s+".join(map(re.escape, text[:_PREFIX_LENGTH].split())) for text in replacements}
    pattern = re.compile("|".join(prefixes) or "(?!)")

    def redact_report_text(text: str) -> str:
        return replacements.get(text) or (redact_text(text) if pattern.search(text) else text)

    redacted: Report = _map_texts(
        replace(report, sections=sections, problems=[]), redact_report_text
    )
    return replace(redacted, problems=report.problems)


def _iter_rows(study: Study) -> Iterator[Sequence[object]]:
    return (row for grids in study.tables.values() for grid in grids for row in grid.rows)


def _map_texts(value: Any, transform: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return transform(value)
    if isinstance(value, list | tuple):
        return [_map_texts(item, transform) for item in value]
    if isinstance(value, dict):
        return {key: _map_texts(item, transform) for key, item in value.items()}
    if isinstance(value, pd.DataFrame):
        cells = _map_texts(value.to_numpy(dtype=object).tolist(), transform)
        return pd.DataFrame(cells, columns=_map_texts(list(value.columns), transform), dtype=object)
    if isinstance(value, pd.Series | np.ndarray) and value.dtype.kind in "OU":
        return _map_texts(value.tolist(), transform)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{x.name: _map_texts(getattr(value, x.name), transform) for x in fields(value)}
        )
    return value


def _find_order(labels: Sequence[object], ranks: Mapping[str, int]) -> list[int]:
    """The permutation that sorts the codes among `labels`, if they are in the order of the ids."""
    order = list(range(len(labels)))
    indices = [index for index in order if labels[index] in ranks]
    label_ranks = [ranks[str(labels[index])] for index in indices]
    if label_ranks == sorted(label_ranks):
        for index, source in zip(
            indices, sorted(indices, key=lambda x: str(labels[x])), strict=True
        ):
            order[index] = source
    return order


def _permute_values(values: Any, order: Sequence[int]) -> Any:
    return (
        values
        if values is None or not len(values)
        else np.asarray(values, dtype=object)[order].tolist()
    )


def _sort_section(section: Section, ranks: Mapping[str, int]) -> Section:
    section = replace(section, charts=[_sort_chart(chart, ranks) for chart in section.charts])
    if section.table is None or section.table.empty:
        return section
    order = _find_order(section.table.iloc[:, 0].tolist(), ranks)
    return replace(
        section,
        table=section.table.iloc[order],
        captions={name: _permute_values(x, order) for name, x in section.captions.items()},
        row_formats=_permute_values(section.row_formats, order),
    )


def _sort_chart(chart: Chart, ranks: Mapping[str, int]) -> Chart:
    if not chart.categories:
        return chart
    order = _find_order(chart.categories, ranks)
    series = [
        replace(
            x,
            **{
                name: _permute_values(getattr(x, name), order)
                for name in ("y", "low", "high", "labels")
            },
        )
        for x in chart.series
    ]
    return replace(chart, series=series, categories=_permute_values(chart.categories, order))
