"""Anduryl's project files (JSON), and the pair of CSV files that it imports."""

import codecs
import json
from collections.abc import Sequence
from decimal import Decimal
from math import isfinite, isnan, nan
from pathlib import Path
from typing import Any

import numpy as np

from sejxl.classical.formats.exchange import Exchange, adjust_ids, adjust_texts
from sejxl.core.errors import FileError, Problems
from sejxl.core.formatting import format_list
from sejxl.io.delimited import encode_csv
from sejxl.io.grid import Grid
from sejxl.io.text import read_text
from sejxl.study.csv_family import list_family_paths
from sejxl.study.model import Study
from sejxl.study.registry import create_study
from sejxl.tables.levels import format_level

# The version of the file's layout. Anduryl 1.2.2 opens no other, its own number included.
_VERSION = "1.2.1"
_PARTS = ("experts", "items", "assessments")
_NOT_A_PROJECT = "this JSON file is not an Anduryl project"


def read_anduryl(path: Path, name: str) -> Study:
    try:
        project = json.loads(read_text(path), object_pairs_hook=_reject_duplicate_keys)
    except json.JSONDecodeError as error:
        raise FileError(f"the file is cut short or is not JSON (line {error.lineno}).") from error
    if not isinstance(project, dict) or not all(part in project for part in _PARTS):
        raise FileError(f'{_NOT_A_PROJECT}: that has "experts", "items" and "assessments".')
    experts, items, assessments = (_require_records(project[part], part) for part in _PARTS)
    problems = Problems()
    tables = {
        "Answers": _read_answers(assessments, items),
        "Items": _build_grid(
            "items",
            ["item", "realisation", "scale", "question", "unit", "min", "max"],
            [
                [item, *map(record.get, ("realization", "scale", "question", "unit")), *bounds]
                for item, record in items.items()
                for bounds in [_read_pair(record, "bounds", item)]
            ],
        ),
        "Experts": _build_grid(
            "experts",
            ["expert", "name", "weight"],
            [
                [expert, record.get("name"), record.get("user_weight", record.get("user weight"))]
                for expert, record in experts.items()
            ],
        ),
    }
    entries = {item: _read_pair(record, "overshoots", item) for item, record in items.items()}
    overshoots = [value for pair in entries.values() for value in pair]
    if len(set(overshoots)) == 1 and overshoots[0]:
        tables["Settings"] = _build_grid(
            "overshoots", ["name", "value"], [["overshoot", overshoots[0]]]
        )
    elif overshoot_items := [item for item, pair in entries.items() if pair != [None, None]]:
        problems.add_warning(
            "items",
            f"the overshoots of {format_list(overshoot_items)} are not used: sejxl has one "
            "overshoot, above 0, for all items. Information scores will differ from Anduryl's.",
        )
    return create_study(tables, name).with_problems(problems)


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise FileError(f'"{key}" is given twice in one part of the file.')
        mapping[key] = value
    return mapping


def _require_records(part: Any, name: str) -> dict[str, dict[str, Any]]:
    if not isinstance(part, dict) or not all(isinstance(each, dict) for each in part.values()):
        raise FileError(f'{_NOT_A_PROJECT}: "{name}" must hold a record for each id.')
    return part


def _read_pair(record: dict[str, Any], key: str, item: str) -> list[object]:
    pair = record.get(key) or [nan, nan]
    if not isinstance(pair, list) or len(pair) != 2:
        raise FileError(f'the "{key}" of item {item} must be a lower and an upper value.')
    return [None if value in (np.inf, -np.inf) else _to_cell(value) for value in pair]


def _read_answers(assessments: dict[str, dict[str, Any]], items: dict[str, dict[str, Any]]) -> Grid:
    answers = [
        (
            expert,
            item,
            _index_by_level(values, items.get(item, {}), f"expert {expert}, item {item}"),
        )
        for expert, entries in assessments.items()
        for item, values in entries.items()
    ]
    levels = sorted({level for *_, values in answers for level in values}) or [0.05, 0.5, 0.95]
    rows = [[expert, item, *map(values.get, levels)] for expert, item, values in answers]
    return _build_grid("assessments", ["expert", "item", *map(format_level, levels)], rows)


def _index_by_level(values: Any, record: dict[str, Any], subject: str) -> dict[float, object]:
    # Before version 1.2.1 each answer named its own levels.
    if isinstance(values, dict):
        levels, values = list(values), list(values.values())
    else:
        levels = record.get("quantiles", [])
    try:
        pairs = {float(level): _to_cell(value) for level, value in zip(levels, values, strict=True)}
        if len(pairs) < len(levels) or not all(0 < level < 1 for level in pairs):
            raise ValueError
    except (TypeError, ValueError):
        raise FileError(
            f"the answer of {subject} must have a value for each of the item's quantiles, whose "
            "levels lie between 0 and 1."
        ) from None
    return {level: value for level, value in pairs.items() if value is not None}


def _to_cell(value: object) -> object:
    return (
        json.dumps(value) if isinstance(value, list | dict) else value if value == value else None
    )


def _build_grid(part: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Grid:
    cells = [header, *([_to_cell(value) for value in row] for row in rows)]
    return Grid(cells, label=part, origin=lambda row, column: part)


def encode_anduryl_json(exchange: Exchange, path: Path, problems: Problems) -> dict[Path, bytes]:
    """The content of a project file. What had to be changed is added to `problems`."""
    panel = exchange.panel
    # Anduryl 1.2.2 compares a log item's bounds with logarithms, where 0 would stand for 1.
    lower = np.where(panel.log & (panel.lower <= 0), nan, panel.lower)
    if dropped := [
        panel.items[index] for index in np.flatnonzero(np.isnan(lower) & (panel.lower > -np.inf))
    ]:
        problems.add_warning(
            "",
            f"the min of {format_list(dropped)} was left out: on a log item Anduryl would misread "
            "it, and the scores do not depend on it.",
        )
    bounded = panel.log & (np.isfinite(lower) | np.isfinite(panel.upper))
    if misread := [panel.items[index] for index in np.flatnonzero(bounded)]:
        problems.add_warning(
            "",
            f"Anduryl 1.2.2 takes the bounds of a log item for logarithms, so its scores may "
            f"differ because of {format_list(misread)}.",
        )
    level_mask = panel.level_mask
    project = {
        "version": _VERSION,
        "experts": {
            expert: {"name": name, "user_weight": weight}
            for expert, name, weight in zip(
                panel.experts, exchange.names, panel.user_weights.tolist(), strict=True
            )
        },
        "items": {
            panel.items[index]: {
                "realization": panel.realisations[index],
                "scale": "log" if panel.log[index] else "uni",
                "question": exchange.questions[index],
                "quantiles": panel.levels[level_mask[index]].tolist(),
                "unit": exchange.units[index],
                "bounds": [x if isfinite(x) else nan for x in (lower[index], panel.upper[index])],
                "overshoots": [exchange.overshoot or nan] * 2,
            }
            for index in exchange.order
        },
        "assessments": {
            expert: {panel.items[x]: values[x, level_mask[x]].tolist() for x in exchange.order}
            for expert, values in zip(panel.experts, panel.answers, strict=True)
        },
    }
    return {path: json.dumps(project, indent=2).encode("ascii")}


def encode_anduryl_csv(exchange: Exchange, path: Path, problems: Problems) -> dict[Path, bytes]:
    """The contents of the two files, separated by semicolons."""
    panel, paths = exchange.panel, list_family_paths(path, ["Assessments", "Items"])
    rule = "Anduryl's CSV files cannot hold a semicolon"
    expert_ids, item_ids = (
        adjust_ids(ids, _replace_semicolons, rule, problems) for ids in (panel.experts, panel.items)
    )
    questions, units = (
        adjust_texts(exchange, texts, _replace_semicolons, rule, problems)
        for texts in (exchange.questions, exchange.units)
    )
    item_rows: list[list[object]] = [["ItemID", "Realization", "Unit", "Scale", "Question"]]
    for index in exchange.order:
        realisation = (
            _format_number(panel.realisations[index].item()) if panel.seeds[index] else None
        )
        scale = "log" if panel.log[index] else "uni"
        item_rows.append([item_ids[index], realisation, units[index], scale, questions[index]])
    # Anduryl needs a row for every expert and item, and a word in place of a missing number.
    rows: list[list[object]] = [["ExpertID", "ItemID", *panel.levels.tolist()]]
    for expert, values in zip(expert_ids, panel.answers.tolist(), strict=True):
        rows += [
            [expert, item_ids[index], *map(_format_number, values[index])]
            for index in exchange.order
        ]
    return {
        paths[name]: encode_csv(table, ";").removeprefix(codecs.BOM_UTF8)
        for name, table in (("Items", item_rows), ("Assessments", rows))
    }


def _replace_semicolons(text: str, ending: str = "") -> str:
    return text.replace(";", ",") + ending


def _format_number(value: float) -> Decimal | str:
    """As text, a negative number would be guarded like a formula; a Decimal keeps its spelling."""
    if isnan(value):
        return "nan"
    text = repr(value).removesuffix(".0")
    # Between semicolons 1.234 might mean a thousand and more, and 1.2340 cannot.
    return Decimal(f"{text}0" if text[-4:-3] == "." else text)
