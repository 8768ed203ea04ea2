"""Read settings from a table, from arguments or from the command line."""

import re
from collections import Counter
from collections.abc import Mapping

from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_list
from sejxl.core.options import Rules
from sejxl.io.cells import (
    describe_cell_error,
    format_cell,
    is_label,
    normalise_word,
    suggest_name,
    to_text,
)
from sejxl.io.grid import Grid, is_blank
from sejxl.tables.setting_values import parse_setting

_HEADERS = {"name", "setting", "settings", "parameter", "option", "key"}
_MAP_ROW = re.compile(r"map:? +(.+)", re.IGNORECASE | re.DOTALL)
_INLINE = re.compile(r"(\w[\w -]{0,30}?) *= *(.+)")


def read_settings(grid: Grid, rules: Rules, problems: Problems) -> dict[str, object]:
    """The values in a table of names and values; a blank value leaves the default."""
    filled, names = grid.find_filled_cells(), _index_names(rules)
    name_column = _find_name_column(grid, filled, names)
    header_row, value_column = _locate_values(
        grid, [position for position in filled if position[1] > name_column]
    )
    values: dict[str, object] = {}
    mapping: dict[str, str] = {}
    if value_column is None and not any(
        _is_setting_cell(grid.get_value(*cell), names) for cell in filled
    ):
        problems.add_error(
            grid.locate_cell(*filled[0]),
            "settings need their names, with each value beside its name.",
        )
    for row in range(len(grid.rows)):
        column = value_column or name_column + 1
        label, value = grid.get_value(row, name_column), grid.get_value(row, column)
        if (name_cell := _MAP_ROW.fullmatch(to_text(label))) and not is_blank(value):
            mapping[name_cell[1]] = to_text(value)
            continue
        inline = _INLINE.fullmatch(to_text(label))
        if is_blank(value) and inline and suggest_name(inline[1], rules):
            label, value, column = inline[1], inline[2], name_column
        is_note = normalise_word(label) not in names and (row < header_row or is_label(label))
        if is_blank(value) or is_note or normalise_word(label) in _HEADERS:
            continue
        try:
            name = resolve_setting_name(label, rules, grid.locate_cell(row, name_column))
            where = grid.locate_cell(row, column)
            parsed = parse_setting(name, rules[name], value, where)
            if values.setdefault(name, parsed) != parsed:
                problems.add_error(where, f"{name} is set twice, to different values.")
        except InputError as error:
            problems += error.problems
    values["mapping"] = mapping or None
    return {name: value for name, value in values.items() if value is not None}


def read_overrides(
    overrides: Mapping[str, object], rules: Rules, where: str = ""
) -> dict[str, object]:
    """Settings given by name, as arguments or with --set. None leaves a setting as it is."""
    named = {resolve_setting_name(label, rules, where): value for label, value in overrides.items()}
    values = {name: parse_setting(name, rules[name], value, where) for name, value in named.items()}
    return {name: value for name, value in values.items() if value is not None}


def resolve_setting_name(label: object, rules: Rules, where: str) -> str:
    if name := _index_names(rules).get(normalise_word(label)):
        return name
    if is_blank(label):
        raise InputError.from_location(where, "this value has no setting's name beside it.")
    hint = (
        suggest_name(to_text(label), rules)
        or f" The settings are {format_list(rules, len(rules))}."
    )
    raise InputError.from_location(
        where, describe_cell_error(label) or f"there is no setting {format_cell(label)}.{hint}"
    )


def _is_setting_cell(cell: object, names: Mapping[str, str]) -> bool:
    return normalise_word(cell) in {*names, *_HEADERS} or any(
        x.fullmatch(to_text(cell)) for x in (_INLINE, _MAP_ROW)
    )


def _locate_values(grid: Grid, positions: list[tuple[int, int]]) -> tuple[int, int | None]:
    """The cell headed "value" beside the names, or else the top of the first column there."""
    header_positions = (
        position for position in positions if normalise_word(grid.get_value(*position)) == "value"
    )
    return next(header_positions, None) or (0, min((at for _, at in positions), default=None))


def _find_name_column(grid: Grid, filled: list[tuple[int, int]], names: Mapping[str, str]) -> int:
    """The column with most names of settings, or else the first that has values beside it."""
    name_counts = Counter(
        column for row, column in filled if normalise_word(grid.get_value(row, column)) in names
    )
    if name_counts:
        return max(sorted(name_counts), key=name_counts.__getitem__)
    paired_columns = (at for row, at in filled if not is_blank(grid.get_value(row, at + 1)))
    return min(paired_columns, default=min(at for _, at in filled))


def _index_names(rules: Rules) -> dict[str, str]:
    return {normalise_word(x): name for name, rule in rules.items() for x in (name, *rule.synonyms)}
