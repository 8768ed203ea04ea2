"""Parse and format the value of one setting."""

import re
from collections.abc import Iterable
from math import isnan

from sejxl.core.errors import InputError
from sejxl.core.formatting import format_list
from sejxl.core.options import Rule, describe_rule
from sejxl.io.cells import describe_cell_error, format_cell, normalise_word, suggest_name, to_text
from sejxl.io.grid import is_blank
from sejxl.tables.levels import format_level, parse_level, to_probabilities
from sejxl.tables.numbers import read_numbers


def parse_setting(name: str, rule: Rule, value: object, where: str) -> object:
    if rule.holds == "levels" and isinstance(value, Iterable) and not isinstance(value, str):
        return _parse_levels(list(value), where)
    if rule.holds == "numbers" and isinstance(value, Iterable) and not isinstance(value, str):
        return _parse_numbers(name, list(value), where)
    if is_blank(value):
        return None
    if error_message := describe_cell_error(value):
        raise InputError.from_location(where, error_message)
    meanings = {normalise_word(spelling): spelling for spelling in rule.choices}
    meanings |= {normalise_word(spelling): choice for spelling, choice in rule.aliases.items()}
    if normalise_word(value) in meanings:
        return meanings[normalise_word(value)]
    if rule.holds == "text":
        return to_text(value).removesuffix(" 00:00:00")
    if rule.holds == "numbers":
        return _parse_numbers(name, re.split(r"\s*;\s*|,?\s+|,(?=-|\d{3})", to_text(value)), where)
    if rule.holds == "levels":
        return _parse_levels(_split_levels(value), where)
    if rule.holds == "choice":
        options = format_list(rule.choices).replace(" and ", " or ")
        hint = suggest_name(to_text(value), rule.choices)
        raise InputError.from_location(
            where, f"{name} must be {options}, not {format_cell(value)}.{hint}"
        )
    return _parse_number(name, rule, value, where)


def _parse_number(name: str, rule: Rule, value: object, where: str) -> float | None:
    is_integer = rule.holds == "whole"
    if is_integer and isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", value):
        value = re.sub(r"\D", "", value)  # in a whole number the mark can only group thousands
    numbers = read_numbers([[value]], money=rule.is_money)
    number = float(numbers.values[0, 0])
    if numbers.faults:
        suffix = f" It can also be {' or '.join(rule.choices)}." if rule.choices else ""
        raise InputError.from_location(where, f"{name}: {numbers.faults[0].text}{suffix}")
    if isnan(number):
        return None
    if not rule.low <= number <= rule.high or (is_integer and not number.is_integer()):
        raise InputError.from_location(
            where, f"{name} must be {describe_rule(rule)}, not {format_cell(value)}."
        )
    return int(number) if is_integer else number


def _parse_numbers(name: str, cells: list[object], where: str) -> tuple[float, ...] | None:
    numbers = read_numbers([cells])
    if numbers.faults:
        raise InputError.from_location(where, f"{name}: {numbers.faults[0].text}")
    return tuple(value for value in numbers.values[:, 0].tolist() if not isnan(value)) or None


def _split_levels(value: object) -> list[object]:
    if not isinstance(value, str):
        return [value]
    parts = re.split(r"\s*;\s*|,\s+|(?<=%),|\s+(?!%)", value.strip())
    decimal_comma = len(parts) > 1 or re.fullmatch(r"0,\d+|\d+,\d+ ?%", parts[0])
    return list(parts if decimal_comma else parts[0].split(","))


def _parse_levels(cells: list[object], where: str) -> tuple[float, ...] | None:
    levels = []
    for cell in cells:
        if level := parse_level(cell):
            levels.append(level)
        elif not is_blank(cell):
            error_message = (
                f"a level must lie between 0% and 100%, as 5% or 0.05 do, not {format_cell(cell)}."
            )
            raise InputError.from_location(where, describe_cell_error(cell) or error_message)
    return tuple(dict.fromkeys(to_probabilities(levels))) or None


def format_setting(value: object) -> object:
    """A setting's value as a cell that reads back the same."""
    if isinstance(value, tuple) and not all(0 < number < 1 for number in value):
        return " ".join(f"{number:.15g}" for number in value)
    if isinstance(value, tuple):
        return " ".join(map(format_level, value))
    # A cell keeps fifteen digits of a number.
    return str(value) if isinstance(value, int) and abs(value) >= 1e15 else value
