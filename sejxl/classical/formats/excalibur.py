"""EXCALIBUR's files: answers in a .dtt, and realisations in a .rls of the same name."""

import re
import unicodedata
from functools import partial
from math import isnan
from pathlib import Path

import numpy as np

from sejxl.classical.formats.exchange import Exchange, adjust_ids, adjust_texts
from sejxl.core.arrays import Floats
from sejxl.core.errors import FileError, Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.io.cells import format_cell
from sejxl.io.grid import Grid
from sejxl.io.text import read_text
from sejxl.study.model import Study
from sejxl.study.registry import create_study
from sejxl.tables.ids import normalise_id

MISSING = (-999.5, -999.6)

_ENCODING = "cp1252"
_EXPERT_WIDTH, _ITEM_WIDTH, _QUESTION_WIDTH = 8, 14, 173
_DIGITS = 6

_HEADER = re.compile(r".*NQ=\s*(\d{1,2})\s+QU=([\d.\s]+)")
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[Ee][-+]?\d+)?"
# Ids hold spaces, so widths tell the fields apart. Other programs' may be a character off; where
# fields touch, only EXCALIBUR's own positions can separate them.
_ANSWER_STARTS = (
    r" *\d+ (?P<expert>.{7,9}) (?=[ \d]{3}\d|  \d|    \d) *\d{1,5} (?P<item>.{13,15})",
    r".{5}(?P<expert>.{9}).{5}(?P<item>.{15})",
)
_ANSWER_END = rf" (?P<scale>uni|log)(?P<values>(?:\s+{_NUMBER}){{COUNT}})(?P<question>\s.*)?"
_REALISATIONS = [
    re.compile(rf"{start}(?P<value>{_NUMBER})\s+(?P<scale>uni|log)(?P<question>\s.*)?", re.I)
    for start in (r" *\d+ (?P<item>.{13,15}?)\s+", r".{5}(?P<item>.{15})\s*")
]


def find_realisations_file(answers: Path) -> Path | None:
    """The .rls file that goes with a .dtt file, in any letter case."""
    expected_name = f"{answers.stem}.rls".casefold()
    return next(
        (path for path in answers.parent.iterdir() if path.name.casefold() == expected_name), None
    )


def read_excalibur(path: Path, name: str) -> Study:
    realisations_path = find_realisations_file(path)
    if realisations_path is None:
        raise FileError(f"its realisations, {path.stem}.rls, must be in the same directory.")
    problems = Problems()
    lines = _read_lines(path)
    header = _HEADER.fullmatch(lines[0][1]) if lines else None
    if not header or len(header[2].split()) != int(header[1]):
        raise FileError("the first line must give the quantiles, as in NQ= 3 QU= 5 50 95.")
    answers: list[tuple[str, list[object]]] = [
        (lines[0][0], ["expert", "item", *(f"{level}%" for level in header[2].split())])
    ]
    items: dict[str, tuple[str, list[object]]] = {}
    scales: dict[str, str] = {}
    end = _ANSWER_END.replace("COUNT", header[1])
    flexible, fixed = (re.compile(start + end, re.I) for start in _ANSWER_STARTS)
    for where, line in lines[1:]:
        if not (match := flexible.fullmatch(line) or fixed.fullmatch(line)):
            problems.add_error(
                where,
                f"{format_cell(line)} is not an expert, an item, UNI or LOG, and {header[1]} "
                "numbers in EXCALIBUR's columns.",
            )
            continue
        item, scale = normalise_id(match["item"]), match["scale"].lower()
        values = map(_parse_value, match["values"].split())
        answers.append((where, [normalise_id(match["expert"]), item, *values]))
        items.setdefault(item, (where, [item, None, scale, (match["question"] or "").strip()]))
        if scales.setdefault(item, scale) != scale:
            problems.add_error(
                where, f"item {item} is {scale} here, but {scales[item]} further up."
            )
    _add_realisations(realisations_path, items, problems)
    problems.raise_errors()
    titles: list[object] = ["item", "realisation", "scale", "question"]
    item_rows = [(realisations_path.name, titles), *items.values()]
    tables = {
        "Answers": _build_grid(path, answers),
        "Items": _build_grid(realisations_path, item_rows),
    }
    return create_study(tables, name).with_problems(problems)


def _add_realisations(
    path: Path, items: dict[str, tuple[str, list[object]]], problems: Problems
) -> None:
    seen: set[str] = set()
    spellings = {item.casefold(): item for item in items}
    for where, line in _read_lines(path):
        if not (match := _REALISATIONS[0].fullmatch(line) or _REALISATIONS[1].fullmatch(line)):
            message = "is not an item, a number, and UNI or LOG in EXCALIBUR's columns."
            problems.add_error(where, f"{format_cell(line)} {message}")
            continue
        item_id = normalise_id(match["item"])
        item = spellings.get(item_id.casefold())
        if item is None:
            problems.add_warning(
                where, f"item {item_id} is not in the .dtt file, so it is left out."
            )
        elif item in seen:
            problems.add_error(where, f"item {item} has a realisation further up.")
        else:
            seen.add(item)
            _, _, scale, question = items[item][1]
            question = (match["question"] or "").strip() or question
            items[item] = where, [item, _parse_value(match["value"]), scale, question]


def _parse_value(formatted: str) -> float | None:
    return None if float(formatted) in MISSING else float(formatted)


def _read_lines(path: Path) -> list[tuple[str, str]]:
    lines = re.split(r"\r\n?|\n", read_text(path).rstrip("\x1a"))
    return [
        (f"{path.name}, line {index}", line) for index, line in enumerate(lines, 1) if line.strip()
    ]


def _build_grid(path: Path, lines: list[tuple[str, list[object]]]) -> Grid:
    return Grid([row for _, row in lines], label=path.name, origin=lambda row, _: lines[row][0])


def encode_excalibur(exchange: Exchange, path: Path, problems: Problems) -> dict[Path, bytes]:
    """The contents of the .rls and .dtt files. What had to be changed is added to `problems`."""
    panel, path = exchange.panel, path.with_suffix(".dtt")
    experts, items = (
        adjust_ids(
            ids,
            partial(_truncate_text, width),
            f"EXCALIBUR holds {width} Western European characters of an {role}'s id",
            problems,
        )
        for role, ids, width in (
            ("expert", panel.experts, _EXPERT_WIDTH),
            ("item", panel.items, _ITEM_WIDTH),
        )
    )
    rule = f"EXCALIBUR holds {_QUESTION_WIDTH} Western European characters of a question"
    fit = partial(_truncate_text, _QUESTION_WIDTH)
    questions = adjust_texts(exchange, exchange.questions, fit, rule, problems)
    formatted = _format_numbers(np.append(panel.answers, panel.realisations), problems)
    missing = _format_number(MISSING[0])

    # Anduryl takes the position of UNI or LOG in one line for that in all.
    width = max(map(len, (missing, *formatted.values())))

    def join_numbers(values: list[float]) -> str:
        return "".join(f" {missing if isnan(x) else formatted[x]:>{width}}" for x in values)

    levels = "".join(f" {level * 100:3.10g}" for level in panel.levels)
    scales = ["LOG" if log else "UNI" for log in panel.log]
    answers = [f"* CLASS ASCII OUTPUT FILE. NQ={len(panel.levels):4}   QU={levels}"]
    for number, (expert, quantiles) in enumerate(zip(experts, panel.answers, strict=True), 1):
        answers += [
            f"{number:5} {expert:>{_EXPERT_WIDTH}} {item_number:4} {items[index]:>{_ITEM_WIDTH}} "
            f"{scales[index]}{join_numbers(quantiles[index].tolist())} "
            + (f"{questions[index]:>{_QUESTION_WIDTH}} " if number == 1 else "")
            for item_number, index in enumerate(exchange.order, 1)
        ]
    realisations = [
        f"{item_number:5} {items[index]:>{_ITEM_WIDTH}}{join_numbers([panel.realisations[index]])} "
        f"{scales[index]} "
        f"{questions[index]:>{_QUESTION_WIDTH}} "
        for item_number, index in enumerate(exchange.order, 1)
    ]
    realisations_path = (path.parent.is_dir() and find_realisations_file(path)) or path.with_suffix(
        ".rls"
    )
    return {
        file: "".join(f"{line}\r\n" for line in lines).encode(_ENCODING)
        for file, lines in ((realisations_path, realisations), (path, answers))
    }


def _truncate_text(width: int, text: str, ending: str = "") -> str:
    return "".join(map(_transliterate_character, text))[: width - len(ending)].rstrip() + ending


def _transliterate_character(character: str) -> str:
    """The character, or its letter without the accent, or else a question mark."""
    forms = (character, unicodedata.normalize("NFKD", character)[0])
    encodable = (form for form in forms if form.isprintable() and form.encode(_ENCODING, "ignore"))
    return next(encodable, "?")


def _format_numbers(values: Floats, problems: Problems) -> dict[float, str]:
    """How each value is written."""
    distinct = np.unique(values[~np.isnan(values)]).tolist()
    formatted = {x: _format_number(round(x - 1e-9, 9) if x in MISSING else x) for x in distinct}
    for code in filter(formatted.__contains__, MISSING):
        problems.add_warning(
            "",
            f"{code} means no value to EXCALIBUR, so it was changed in the twelfth digit.",
        )
    if ambiguous := [f"{x:.15g}" for x in distinct if -1000 <= x <= -990]:
        problems.add_warning(
            "", f"in these files, Anduryl would take {format_list(ambiguous)} for no value."
        )
    if long_count := sum(len(text) > len(_format_number(0)) for text in formatted.values()):
        problems.add_warning(
            "",
            f"EXCALIBUR writes {_DIGITS} digits. More were written for "
            f"{format_count(long_count, 'value')}, so that the scores stay the same.",
        )
    return formatted


def _format_number(value: float) -> str:
    formatted = np.format_float_scientific(value, min_digits=_DIGITS - 1, exp_digits=4).upper()
    return formatted if formatted[0] == "-" else f" {formatted}"


def find_answers_file(path: Path) -> Path:
    """The .dtt file of an EXCALIBUR pair."""
    if path.suffix.lower() == ".dtt":
        return path
    for other in path.parent.iterdir():
        if other.name.casefold() == f"{path.stem}.dtt".casefold():
            return other
    raise FileError(f"its answers, {path.stem}.dtt, must be in the same directory.")
