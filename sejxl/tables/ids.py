"""Parse ids, which compare equal regardless of letter case, spacing and number type."""

import datetime
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from sejxl.core.arrays import Bools, Ints
from sejxl.io.cells import describe_cell_error, format_cell, to_text

_DIGITS = re.compile(r"([0-9]{1,20})")
# In ids that are joined by spaces: an error value, a whole number such as 1.0, or extra spaces.
_SPECIAL_PARTS = ("#", "Err:", ".0 ", "  ")
_WHOLE = re.compile(r"-?[0-9]+\.0")
# Punctuation that is not a sign, and does not part two numbers.
_INSIGNIFICANT_PUNCTUATION = re.compile(
    r"(?!-\n|-$|(?<= )-\d)(?:(?<=[^\d\n])[ .,_-]|(?<=\d)[ .,_-](?!\d))"
)
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"))


@dataclass(frozen=True)
class Ids:
    """A column of ids: the distinct ones in natural order (S2 before S10), and each row's."""

    names: tuple[str, ...]
    codes: Ints  # into `names`; -1 for a blank or an error cell
    errors: list[int]  # the rows that hold an error value

    def get_name(self, row: int) -> str:
        return self.names[self.codes[row]] if self.codes[row] >= 0 else ""

    def forward_fill(self) -> "Ids":
        """With each blank taking the id above it, as under a merged cell."""
        is_filled = self.codes >= 0
        is_filled[self.errors] = True
        last_filled = np.maximum.accumulate(np.where(is_filled, np.arange(len(is_filled)), 0))
        return Ids(self.names, self.codes[last_filled], self.errors)

    def select_rows(self, rows: Bools) -> "Ids":
        """With the other rows blank, and without the ids that only they had."""
        if rows.all():
            return self
        codes = np.where(rows, self.codes, -1)
        used = np.bincount(codes + 1, minlength=len(self.names) + 1)[1:] > 0
        renumbered = np.append(np.cumsum(used) - 1, -1)
        return Ids(tuple(compress(self.names, used)), renumbered[codes], self.errors)

    def find_similar_ids(self) -> dict[int, str]:
        """Ids such as "J. Ng" beside "J Ng": the first row of each, and the commoner spelling."""
        normalised = unicodedata.normalize("NFKC", "\n".join(self.names)).casefold()
        keys = _INSIGNIFICANT_PUNCTUATION.sub("", normalised).split("\n")
        if len(set(keys)) == len(keys):
            return {}
        codes, first, counts = np.unique(self.codes, return_index=True, return_counts=True)
        by_count = [
            index for index in np.argsort(counts, kind="stable").tolist() if codes[index] >= 0
        ]
        commonest = {keys[codes[index]]: self.names[codes[index]] for index in by_count}
        spellings = {int(first[index]): commonest[keys[codes[index]]] for index in by_count}
        return {row: name for row, name in spellings.items() if name != self.get_name(row)}

    def find_indices(self, names: Sequence[str]) -> Ints:
        """For each of these ids, its position among `names`, or -1."""
        if names == self.names:
            return np.arange(len(names))
        position = {name.casefold(): index for index, name in enumerate(names)}
        return np.array([position.get(name.casefold(), -1) for name in self.names], dtype=np.intp)


def normalise_id(value: object) -> str:
    """One cell as an id; empty for a blank."""
    if isinstance(value, str):
        if not value.isascii():
            value = unicodedata.normalize("NFC", value).translate(_INVISIBLE)
        name = " ".join(value.split())
        return name[:-2] if name.endswith(".0") and _WHOLE.fullmatch(name) else name
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return to_text(value)


def describe_similar_id(role: str, name: str) -> str:
    return (
        f"this {role} is spelt almost like {format_cell(name)}. Use one spelling if they are the "
        "same, and more distinct ids if not."
    )


def get_natural_sort_key(name: str) -> tuple[str, str]:
    """A key that sorts ids as a person would: S2 before S10."""
    return _pad_digits(name), name


def _pad_digits(names: str) -> str:
    parts = _DIGITS.split(names)
    parts[1::2] = [digits.zfill(20) for digits in parts[1::2]]
    return "".join(parts)


def read_ids(column: Sequence[object]) -> Ids:
    values = list(dict.fromkeys(column))
    names, error_values = _normalise_values(values)
    folded = list(map(str.casefold, names))
    spelling = dict(zip(folded, names, strict=True))
    if len(spelling) < len(values):
        # The commonest spelling is shown, so that row order does not choose it.
        counts: Counter[str] = Counter()
        for name, count in zip(names, Counter(column).values(), strict=True):
            counts[name] += count
        for name in sorted(counts, key=lambda name: (-counts[name], name), reverse=True):
            spelling[name.casefold()] = name
    spelling.pop("", None)
    # Padding all ids in one text is several times quicker than sorting by natural_order.
    padded = dict(zip(spelling, _pad_digits("\n".join(spelling)).split("\n"), strict=False))
    keys = sorted(sorted(spelling), key=padded.__getitem__)
    position = dict(zip(["", *keys], range(-1, len(keys)), strict=True))
    code = dict(zip(values, map(position.__getitem__, folded), strict=True))
    return Ids(
        tuple(map(spelling.__getitem__, keys)),
        np.fromiter(map(code.__getitem__, column), np.intp, len(column)),
        [row for row, value in enumerate(column) if value in error_values] if error_values else [],
    )


def _normalise_values(values: list[Any]) -> tuple[list[str], set[object]]:
    """Each value as an id, and the values that are errors, which get none."""
    if set(map(type, values)) == {str}:
        text = f" {' '.join(values)} "
        if text.isascii() and text.isprintable() and not any(x in text for x in _SPECIAL_PARTS):
            return values, set()
    error_values = {value for value in values if describe_cell_error(value)}
    return ["" if value in error_values else normalise_id(value) for value in values], error_values
