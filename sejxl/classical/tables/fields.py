"""Decide which columns hold which part of an answer: a quantile, a limit or a four-step number."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from sejxl.classical import limits
from sejxl.classical.tables.columns import ANSWER_FIELDS, FOUR_STEP, LIMITS
from sejxl.core.arrays import Floats
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_list
from sejxl.core.limits import check_limit
from sejxl.io.cells import format_cell, normalise_word, split_words, to_text
from sejxl.io.grid import is_blank
from sejxl.tables.headers import SAMPLE_SIZE, Header, describe_rivals
from sejxl.tables.levels import Level, format_level, parse_level, strip_remarks, to_probabilities
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.numbers import is_number, read_numbers

Field = Level | str  # a str is a key of ANSWER_FIELDS
Fields = Mapping[int, Field]  # by column index

_FIELD_NAMES = {
    normalise_word(x): name for name, each in ANSWER_FIELDS.items() for x in (name, *each)
}
_LEVEL_FIRST = re.compile(r"(\d+(?:[.,]\d+)? ?%)[\s_:|–—-]+(.+)", re.DOTALL)
_SEPARATOR = re.compile(r"\s+[-–—|]\s+|\s*[:(\[|]\s*|[\s_\-.]")
_LEVEL_LIKE = re.compile(
    r"^\W*[pq]?\s?\d{1,3}(?:[.,]\d+)?\W*$|^\W*\d+.?\d* ?%|\d.*[nc].?tile", re.I
)
_CONFIDENCE = re.compile(r"confidence \(|how confident ", re.I)
_CONFIDENCE_LIKE = re.compile(r"confiden|belief|certain|\bsure", re.I)
_TERTILES = {"t1": 1 / 3, "t2": 2 / 3}
_STATISTICS = {"mean", "average", "sd"}
_DEFAULT_LEVELS = {2: (0.05, 0.95), 3: (0.05, 0.5, 0.95), 5: (0.05, 0.25, 0.5, 0.75, 0.95)}


def parse_field(label: object) -> Field | None:
    level = parse_level(label, allow_limits=True)
    if level or not isinstance(label, str) or len(label) > 100:
        return level
    name = _FIELD_NAMES.get(normalise_word(strip_remarks(label.strip())))
    return name or ("confidence" if _CONFIDENCE.match(label) else None)


def is_count(field: Field) -> bool:
    """Whether a field may as well be the number of a question."""
    return isinstance(field, Level) and not field.is_percent and field.number >= 1


def is_numbering(fields: Iterable[Field]) -> bool:
    """Whether the headers count the columns, as Q1, Q2, Q3 do."""
    numbers = sorted(x.number for x in fields if isinstance(x, Level) and is_count(x))
    return len(numbers) > 1 and numbers == list(range(1, len(numbers) + 1))


def is_symmetric(levels: Collection[float]) -> bool:
    return len(levels) > 1 and {round(1 - x, 8) for x in levels} == {round(x, 8) for x in levels}


@lru_cache(maxsize=4 * limits.ITEMS)
def split_header(header: str) -> tuple[str, str] | None:
    """Split "Rainfall - 5%", "Rainfall_low" or "5% Rainfall" into the item and the field's text."""
    header = strip_remarks(header.strip()) if len(header) < 2000 else ""
    cuts = _SEPARATOR.finditer(header, max(len(header) - 60, 1))
    # A dash or a bracket ends the item more surely than a space: "River low - 5%".
    splits = [
        (header[: cut.start()].rstrip(" -_:"), header[cut.end() :], field)
        for cut in sorted(cuts, key=lambda cut: cut[0] in " _-.")
        if (field := parse_field(header[cut.end() :]))
        and not (cut[0] == "." and header[cut.start() - 1].isdigit())
    ]
    if (match := _LEVEL_FIRST.fullmatch(header)) and (field := parse_field(match[1])):
        splits.append((match[2], match[1], field))
    splits.sort(key=lambda x: isinstance(x[2], str) or (is_count(x[2]) and x[2].is_bare))
    return splits[0][:2] if splits else None


def resolve_fields(
    header: Header,
    fields: Fields,
    unused: Sequence[int] = (),
    suffixes: Mapping[int, str] | None = None,
) -> dict[str, int]:
    """Return the index of each canonical answer column, in the order of its values.

    Raises where a column is ambiguous, those in `unused` included. `suffixes` are the names to
    suggest mappings for, in place of whole headers.
    """
    if filled := {index: x for index, x in fields.items() if has_values(header, index)}:
        fields = filled
    levels = {index: x for index, x in fields.items() if isinstance(x, Level)}
    if is_numbering(levels.values()):
        raise describe_unknown_levels(header, list(levels), {}, suffixes)
    probabilities = to_probabilities(list(levels.values()), allow_limits=True)
    by_index = dict(zip(levels, probabilities, strict=True))
    known: dict[float, int] = {}
    for index in sorted(levels, key=lambda index: levels[index].has_remark):
        first = known.setdefault(by_index[index], index)
        if first != index and levels[first].has_remark == levels[index].has_remark:
            raise InputError.from_location(
                header.locate_column(index),
                f"a second column holds the {format_level(by_index[index])} quantile. Remove "
                f"one, or add {describe_mapping({header.get_text(index): IGNORE})}.",
            )
    names = {name: known.pop(x) for x, name in enumerate(LIMITS) if x in known}
    for index, name in fields.items():
        if isinstance(name, str) and names.setdefault(name, index) != index:
            raise InputError([describe_rivals(header, name, [names[name], index])])
    if known.keys() <= {0.5} and "confidence" in names:
        # In a four-step answer, the limits of the interval go by many names.
        others = {"lowest": names.get(LIMITS[0]), "highest": names.get(LIMITS[1])}
        four_step = {**others, "best": known.get(0.5), **names}
        columns = {x: y for x in FOUR_STEP if (y := four_step.get(x)) is not None}
        if len(columns) == len(FOUR_STEP):
            return columns
    best = names.get("best")
    if best is not None and "likely" not in split_words(header.labels[best]):
        known.setdefault(0.5, names.pop("best"))
    ends = [names[name] for name in FOUR_STEP[:3] if name in names]
    if not known or (ends and known.keys() == {0.5}):
        between = [
            x for x in unused if ends and min(ends) < x < max(ends) and has_numbers(header, x)
        ]
        raise describe_unknown_levels(
            header, sorted(ends + between) or list(fields), known, suffixes
        )
    check_limit(limits.QUANTILES, len(known), "quantile columns")
    if "confidence" in names:
        _check_confidence(header, names["confidence"], known, suffixes)
    _reject_unclear_columns(header, [*ends, *unused], known, names, suffixes)
    columns = {format_level(level): known[level] for level in sorted(known)}
    order = (LIMITS[0], *columns, LIMITS[1])
    return {x: (names | columns)[x] for x in order if x in names or x in columns}


def list_default_levels(count: int) -> Sequence[float]:
    return _DEFAULT_LEVELS.get(count) or [round((x + 0.5) / count, 4) for x in range(count)]


def suggest_levels(
    header: Header, indices: Sequence[int], known: Mapping[float, int]
) -> dict[int, str]:
    """Propose levels for columns, by the order of their numbers among the `known` quantiles."""
    levels = {index: level for level, index in known.items()}
    confidences = [x for x in indices if _CONFIDENCE_LIKE.search(to_text(header.labels[x]))]
    columns = [*levels, *(index for index in indices if index not in confidences)] or [*indices]
    values = _sample_numbers(header, columns)
    ranks = values.argsort(axis=1, kind="stable").argsort(axis=1).sum(axis=0)
    columns = [columns[position] for position in np.argsort(ranks, kind="stable")]
    count = len(columns)
    if count == 3 and len(confidences) == 1:
        return dict(zip([*columns, *confidences], FOUR_STEP, strict=True))
    defaults = list_default_levels(count)
    for position, index in enumerate(columns):
        if index not in levels:
            mirror = levels.get(columns[-1 - position])
            level = defaults[position] if mirror is None else 1 - mirror
            if digits := re.search(r"(?<![\d.,])\d{2,3}(?![\d.,])", to_text(header.labels[index])):
                level = float(f"0.{digits[0]}")
            level = _TERTILES.get(normalise_word(header.labels[index]), level)
            low = max((levels[x] for x in columns[:position]), default=0)
            high = min((levels[x] for x in columns[position:] if x in levels), default=1)
            levels[index] = round(level if low < level < high else (low + high) / 2, 4)
    return {index: format_level(levels[index]) for index in indices if index in levels}


def describe_unknown_levels(
    header: Header,
    indices: Sequence[int],
    known: Mapping[float, int],
    suffixes: Mapping[int, str] | None = None,
) -> InputError:
    texts = format_list((format_cell(header.get_text(index)) for index in indices), 20)
    levels = _describe_meanings(header, suggest_levels(header, indices, known), suffixes)
    if len(indices) == 1:
        ignored = _describe_meanings(header, {indices[0]: IGNORE}, suffixes)
        message = (
            f"the column {texts} looks like a quantile, but its level is not clear. State the "
            f"level that was asked, as in {levels}. To leave it out, add {ignored}."
        )
    else:
        message = (
            f"the headers {texts} do not give their levels. State the levels that were asked, as "
            f"in {levels}. Four-step answers need lowest, highest, best and confidence."
        )
    return InputError.from_location(header.locate_column(min(indices)), message)


def _describe_meanings(
    header: Header, meanings: Mapping[int, str], suffixes: Mapping[int, str] | None
) -> str:
    return describe_mapping(
        {(suffixes or {}).get(index, header.get_text(index)): x for index, x in meanings.items()}
    )


def is_increasing(header: Header, indices: Sequence[int]) -> bool:
    """Whether three or more columns increase along every row, as only quantiles do."""
    steps = np.diff(_sample_numbers(header, indices)) if len(indices) > 2 else np.empty(0)
    return steps.size > 4 and bool((steps > 0).all())


def has_numbers(header: Header, index: int) -> bool:
    sample = header.sample_column(index)
    return 2 * sum(map(is_number, sample)) > len(sample)


def has_values(header: Header, index: int) -> bool:
    rows = range(header.row + 1, len(header.grid.rows))
    return any(not is_blank(header.grid.get_value(row, index)) for row in rows)


def _sample_numbers(header: Header, indices: Sequence[int]) -> Floats:
    """Return the first rows that have a number in each of the columns."""
    grid = header.grid
    rows = range(header.row + 1, min(header.row + 1 + SAMPLE_SIZE, len(grid.rows)))
    columns = [[grid.get_value(row, index) for row in rows] for index in indices]
    values = read_numbers(columns, grid.separator).values
    return np.asarray(values[~np.isnan(values).any(axis=1)])


def _check_confidence(
    header: Header, index: int, known: Mapping[float, int], suffixes: Mapping[int, str] | None
) -> None:
    """Reject stated confidences that differ from the interval between the outer levels."""
    values = _sample_numbers(header, [index])
    # Numbers from 1 to 10 are a rating, not a probability.
    stated = np.concatenate([values[values < 1], values[values > 10] / 100])
    low, high = min(known), max(known)
    if np.allclose(stated, high - low):
        return
    meanings = {known[low]: "lowest", known[high]: "highest"}
    raise InputError.from_location(
        header.locate_column(index),
        f"the confidences contradict the headers, which give an interval of "
        f"{format_level(high - low)}. If the experts stated their own confidence, add "
        f"{_describe_meanings(header, meanings, suffixes)}. If the headers are right, add "
        f"{_describe_meanings(header, {index: IGNORE}, suffixes)}.",
    )


def _reject_unclear_columns(
    header: Header,
    indices: Sequence[int],
    known: Mapping[float, int],
    names: Mapping[str, int],
    suffixes: Mapping[int, str] | None,
) -> None:
    """Reject an unused column whose numbers fit among the quantiles, unless it is clearly none."""
    columns = [known[level] for level in sorted(known)]
    unclear, ends = [], {}
    for index in indices:
        values = _sample_numbers(header, [index, *columns])
        if not len(values):
            continue
        ranks = (values[:, :1] > values[:, 1:]).sum(axis=1)
        rank = int(np.bincount(ranks).argmax())
        is_inside = 0 < rank < len(columns)
        if ((ranks == rank) & (values[:, :1] != values[:, 1:]).all(axis=1)).mean() < 0.75:
            continue
        if 0.5 in known and split_words(header.labels[index]) & _STATISTICS:
            continue
        is_end = index in (names.get("lowest"), names.get("highest")) and not is_inside
        if is_end and is_symmetric(known):
            ends[index] = LIMITS[rank > 0]
        elif (
            _LEVEL_LIKE.search(to_text(header.labels[index]))
            or (is_inside and (0.5 not in known or min(columns) < index < max(columns)))
            or (not is_symmetric(known) and min(columns) - 2 <= index <= max(columns) + 2)
        ):
            unclear.append(index)
    if unclear:
        raise describe_unknown_levels(header, unclear, known, suffixes)
    if ends := {index: name for index, name in ends.items() if name not in names}:
        raise InputError.from_location(
            header.locate_column(min(ends)),
            f"{format_list(format_cell(header.get_text(index)) for index in ends)} could hold each "
            f"expert's plausible limits. If so, add {_describe_meanings(header, ends, suffixes)}. "
            f"Otherwise add {_describe_meanings(header, dict.fromkeys(ends, IGNORE), suffixes)}; "
            "an item's bounds belong in the Items table.",
        )
