"""The columns expert and model, which divide arcs and matrices into estimates."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import TypeVar

from sejxl.core.errors import InputError, Problems
from sejxl.dependence.tables.columns import MODELS
from sejxl.io.cells import format_cell, normalise_word
from sejxl.io.grid import is_blank
from sejxl.tables.headers import Header
from sejxl.tables.ids import read_ids
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.model import Table

Key = TypeVar("Key")


def group_rows(keys: Iterable[Key]) -> dict[Key, list[int]]:
    groups: dict[Key, list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(key, []).append(row)
    return groups


def fill_column(table: Table, name: str, cells: Sequence[str], keys: Iterable[object]) -> list[str]:
    """Apply the forward-fill rule to `cells`, separately among the rows of each key."""
    filled = list(cells)
    for rows in group_rows(keys).values() if "" in filled and any(filled) else ():
        part = Table(name, {name: [cells[row] for row in rows]}, table.locate_cell, table.context)
        ids = part.read_ids(name, Problems(), forward_fill=True)
        for row, code in zip(rows, ids.codes.tolist(), strict=True):
            filled[row] = ids.names[code] if code >= 0 else ""
    return filled


def select_data_rows(table: Table, header: Header, is_data: Sequence[bool], key: str) -> Table:
    """Fill in `expert` and `model`, which a heading row can also give, and then drop such rows."""
    problems, whole = table.context.problems, [None] * len(table)
    ids, models = table.read_ids("expert", problems), table.read_choices("model", MODELS, problems)
    experts = list(map([*ids.names, ""].__getitem__, ids.codes.tolist()))
    is_seed_stated = "seed" in models
    if "" in experts and list(map(bool, experts)) == list(map(bool, models)):
        # Written together, they are one id.
        pairs = [
            expert and f"{model} {expert}" for model, expert in zip(models, experts, strict=True)
        ]
        parts = [pair.partition(" ") for pair in fill_column(table, "expert", pairs, whole)]
        models, experts = [x[0] for x in parts], [x[2] for x in parts]
    # Either column can span the other.
    models = fill_column(table, "model", models, whole) if is_seed_stated else models
    experts = fill_column(table, "expert", experts, whole)
    experts = fill_column(table, "expert", experts, models) if all(models) else experts
    models = fill_column(table, "model", models, experts)
    for row in compress(range(len(table)), is_data) if "" in experts or "" in models else ():
        if ids.names and not experts[row] and row not in ids.errors:
            problems.add_error(table.locate_cell(row, "expert"), "this row has no expert.")
        elif (
            is_seed_stated
            and models[row - 1 : row + 1] == ["target", ""]
            and experts[row - 1] == experts[row]
        ):
            problems.add_error(
                table.locate_cell(row, "model"), "this row has no model: seed or target."
            )
    problems.raise_errors()
    _reject_unread_models(table)
    columns = {"model": [model or "seed" for model in models]}
    table = table.with_columns(columns | ({"expert": experts} if "expert" in table else {}))
    for offset in (x for x, flag in zip(table.row_offsets, is_data, strict=True) if not flag):
        cells = header.grid.rows[header.row + 1 + offset]
        if not all(map(is_blank, cells[header.columns[key][0] :])):
            number = header.grid.top + header.row + offset + 2
            table.context.log_unused(header.grid, f"row {number}", "a heading or a note")
    return table if all(is_data) else table.select_rows(list(compress(range(len(table)), is_data)))


def add_question_keys(table: Table, key_names: Sequence[str]) -> Table:
    """Add the column `question`, which is unique among one expert's rows."""
    columns = (map(str, table[name]) for name in ("model", *key_names))
    table = table.with_columns({"question": list(map("|".join, zip(*columns, strict=True)))})
    _reject_unread_experts(table)
    return table


def _reject_unread_experts(table: Table) -> None:
    """Raise if rows repeat, and an unused column would tell them apart as the experts do."""
    if "expert" in table or not table.extras:
        return
    keys = table["question"]
    for title, cells in table.extras.items() if len(set(keys)) < len(keys) else ():
        ids = read_ids(cells).forward_fill().codes.tolist()
        if len(set(ids)) < len(set(zip(ids, keys, strict=True))) == len(keys):
            raise InputError.from_location(
                table.source,
                f"rows are repeated, and there is no column expert. If {format_cell(title)} is "
                f"that column, add {describe_mapping({title: 'expert'})}.",
            )


def _reject_unread_models(table: Table) -> None:
    for title, cells in table.extras.items() if "model" not in table else ():
        words = set(map(normalise_word, set(cells))) - {""}
        if "target" in words and words <= MODELS.keys() and not table.context.is_ignored(title):
            raise InputError.from_location(
                table.source,
                f"the column {format_cell(title)} holds seed or target, but is not called model. "
                f"Add {describe_mapping({title: 'model'})}, or "
                f"{describe_mapping({title: IGNORE})}.",
            )
