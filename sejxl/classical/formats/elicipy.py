"""Read an ELICIPY directory: questionnaire.csv, and one CSV file per reply in seed/ and target/."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from sejxl.classical.tables.fields import parse_field, split_header
from sejxl.core.errors import FileError, InputError, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word, to_text
from sejxl.io.delimited import read_csv
from sejxl.io.grid import Grid
from sejxl.io.sheets import translate_read_errors
from sejxl.study.model import Study
from sejxl.study.registry import create_study
from sejxl.tables.context import LogEntry
from sejxl.tables.ids import normalise_id
from sejxl.tables.levels import Level, format_level

_QUESTIONNAIRE = "questionnaire.csv"
_TYPES = ("seed", "target")
_ITEM_COLUMNS = {
    **{"item": "SHORT Q", "question": "LONG Q", "unit": "UNITS", "scale": "SCALE"},
    **{"min": "MINVAL", "max": "MAXVAL", "realisation": "REALIZATION", "type": "QUEST_TYPE"},
    **{"label": "LABEL", "branch_of": "IDXMIN", "total": "SUM50"},
}
_TIMESTAMP = re.compile(r"\d{4}(?:_\d\d){5}")


@dataclass(frozen=True)
class _Question:
    id: str
    text: str  # as the headers of replies have it
    type: str


@dataclass(frozen=True)
class _Reply:
    grid: Grid
    row: int
    type: str
    expert: str
    email: str
    group: object


def is_elicipy_directory(path: Path) -> bool:
    return (path / _QUESTIONNAIRE).is_file() and any((path / name).is_dir() for name in _TYPES)


def read_elicipy(directory: Path, name: str) -> Study:
    problems, log = Problems(), list[LogEntry]()
    paths = [x for kind in _TYPES for x in sorted((directory / kind).glob("[!.]*.[cC][sS][vV]"))]
    replies = _select_latest([x for path in paths for x in _read_replies(path)], problems)
    items, questions = _read_questionnaire(directory, {x.type for x in replies}, problems, log)
    answers = [
        (reply, item, columns)
        for reply in replies
        for item, columns in _match_columns(reply, [x for x in questions if x.type == reply.type])
    ]
    levels = sorted({x for *_, columns in answers for x in columns}) or [0.05, 0.5, 0.95]
    rows: list[list[object]] = [[*map(format_level, levels), "expert", "item", "group"]]
    groups = {reply.expert.casefold(): reply.group for reply in reversed(replies)}
    for reply, item, columns in answers:
        values = (
            reply.grid.get_value(reply.row, columns[x]) if x in columns else None for x in levels
        )
        rows.append([*values, reply.expert, item, groups[reply.expert.casefold()]])

    def locate_cell(row: int, column: int) -> str:
        if not row:
            return name
        reply, _, columns = answers[row - 1]
        return reply.grid.locate_cell(
            reply.row, columns.get(levels[column], 0) if column < len(levels) else 0
        )

    log += [
        LogEntry(x.name, f"file {x.name}", False, "not part of an ELICIPY study")
        for x in sorted(directory.iterdir())
        if x.name not in (_QUESTIONNAIRE, *_TYPES) and x.name[0] != "."
    ]
    grid = Grid(rows, label="the replies", separator=",", origin=locate_cell)
    study = create_study({"Answers": grid, "Items": items}, name).with_problems(problems)
    return replace(study, source_log=tuple(log))


def _read_grid(path: Path, label: str) -> Grid:
    try:
        with translate_read_errors(path):
            return replace(read_csv(path), sheet=label)
    except FileError as error:
        raise FileError(f"{label}: {error}") from error


def _index_headers(grid: Grid, required: tuple[str, ...]) -> dict[str, int]:
    cells = grid.rows[0] if grid.rows else ()
    indices = {normalise_word(cell): index for index, cell in enumerate(cells)}
    if missing := [name for name in required if normalise_word(name) not in indices]:
        message = f"the header lacks {format_list(missing)}, which ELICIPY writes."
        raise InputError.from_location(grid.name, message)
    return indices


def _read_questionnaire(
    directory: Path, answered_types: set[str], problems: Problems, log: list[LogEntry]
) -> tuple[Grid, list[_Question]]:
    grid = _read_grid(directory / _QUESTIONNAIRE, _QUESTIONNAIRE)
    indices = _index_headers(grid, ("SHORT Q", "QUEST_TYPE"))
    # The first language is used.
    if languages := [index for word, index in indices.items() if word.startswith("longq")]:
        indices["longq"] = languages[0]
    sources = {x: indices.get(normalise_word(header)) for x, header in _ITEM_COLUMNS.items()}
    sources |= {word: indices.get(word) for word in ("idx", "idxmax")}
    log += [
        LogEntry(grid.name, f"column {cell}", False, "not part of the analysis")
        for index, cell in enumerate(grid.rows[0])
        if index not in sources.values() and cell
    ]
    records = {
        row: {
            x: "" if index is None else to_text(grid.get_value(row, index))
            for x, index in sources.items()
        }
        for row in range(1, len(grid.rows))
        if any(map(to_text, grid.rows[row]))
    }
    counts = Counter(normalise_id(record["item"]).casefold() for record in records.values())
    rows: list[list[object]] = [[*_ITEM_COLUMNS, "include"]]
    questions = []
    for row, record in records.items():
        text, kind = normalise_id(record["item"]), record["type"].lower()
        if counts[text.casefold()] > 1:
            record["item"] = f"{text} ({kind} {record['idx'] or row})"
        questions.append(_Question(normalise_id(record["item"]), text, kind))
        first, last = normalise_id(record["branch_of"]), normalise_id(record["idxmax"])
        is_branch = (
            kind == "target"
            and first not in ("", "0", last)
            and normalise_id(record["total"]) != "0"
        )
        record["branch_of"] = f"targets {first} to {last}"
        is_unset = {
            **dict.fromkeys(("branch_of", "total"), not is_branch),
            **{x: normalise_word(record[x]) == "inf" for x in ("min", "max")},
            "realisation": kind == "target" and normalise_id(record["realisation"]) == "0",
            "label": record["label"] == record["idx"],
        }
        is_unasked = kind in _TYPES and bool(answered_types) and kind not in answered_types
        rows.append(
            [*(None if is_unset.get(x) else record[x] for x in _ITEM_COLUMNS), "no" * is_unasked]
        )
    for kind in sorted(
        {x.type for x in questions} & set(_TYPES) - answered_types if answered_types else ()
    ):
        problems.add_warning(grid.name, f"{kind}/ has no replies, so the {kind}s are switched off.")
    row_indices, columns = [0, *records], [*(sources[x] or 0 for x in _ITEM_COLUMNS), 0]
    return replace(
        grid, rows=rows, origin=lambda row, x: grid.locate_cell(row_indices[row], columns[x])
    ), questions


def _read_replies(path: Path) -> list[_Reply]:
    grid = _read_grid(path, f"{path.parent.name}/{path.name}")
    indices = _index_headers(grid, ("First Name", "Last Name"))
    replies = []
    for row in (x for x in range(1, len(grid.rows)) if any(map(to_text, grid.rows[x]))):
        first, last, email, group = (
            normalise_id(grid.get_value(row, indices[word])) if word in indices else ""
            for word in ("firstname", "lastname", "emailaddress", "groups")
        )
        replies.append(
            _Reply(grid, row, path.parent.name, f"{first} {last}".strip(), email.casefold(), group)
        )
    return replies


def _select_latest(replies: list[_Reply], problems: Problems) -> list[_Reply]:
    """Drop a reply that the same person sent again, where the file names give the times."""
    names: dict[str, str] = {}
    latest: dict[object, _Reply] = {}
    for index, reply in enumerate(replies):
        usual = names.setdefault(reply.email, reply.expert)
        if "@" in reply.email and usual.casefold() != reply.expert.casefold():
            problems.add_warning(
                reply.grid.name,
                f"{reply.expert} has the e-mail address of {usual}, but counts as another expert. "
                "If they are one, spell the name alike.",
            )
        time = _TIMESTAMP.search(reply.grid.name)
        key = (reply.type, reply.expert.casefold(), reply.email, reply.row) if time else index
        if earlier := latest.get(key):
            message = f"this reply is not used, because {reply.grid.name} is later."
            problems.add_warning(earlier.grid.name, message)
        latest[key] = reply
    return list(latest.values())


def _match_columns(reply: _Reply, questions: list[_Question]) -> list[tuple[str, dict[float, int]]]:
    """Return each item's column by level: by its text if that is unique, else by its position."""
    blocks: list[tuple[str, dict[float, int]]] = []
    for index, cell in enumerate(reply.grid.rows[0]):
        parts = split_header(to_text(cell))
        if parts and isinstance(field := parse_field(parts[1]), Level):
            text, level = normalise_id(parts[0]), field.number / 100
            if not blocks or blocks[-1][0] != text or level in blocks[-1][1]:
                blocks.append((text, {}))
            blocks[-1][1][level] = index
    texts = [question.text.casefold().rstrip(" -_:") for question in questions]
    if not blocks:
        raise InputError.from_location(
            reply.grid.name, 'no header has a level, as "Depth - 5%ile" does.'
        )
    matches = []
    for position, (text, columns) in enumerate(blocks):
        indices = [index for index, each in enumerate(texts) if each == text.casefold()]
        if len(indices) != 1 and (len(blocks) != len(questions) or position not in indices):
            raise InputError.from_location(
                reply.grid.locate_cell(0, min(columns.values())),
                f"{format_cell(text)} is not the SHORT Q of exactly one {reply.type} in "
                f"{_QUESTIONNAIRE}. Spell them alike.",
            )
        matches.append((questions[indices[0] if len(indices) == 1 else position].id, columns))
    return matches
