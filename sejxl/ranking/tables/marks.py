"""Validate the canonical Marks table: each row's ids, and its mark or conflict of interest."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.core.limits import check_limit
from sejxl.io.cells import format_cell, normalise_word, to_text
from sejxl.ranking import limits
from sejxl.ranking.options import RankingOptions
from sejxl.ranking.tables.columns import AXES, LABELLED_MARK, read_axis
from sejxl.ranking.tables.headers import ABSTENTIONS, CONFLICT_MARKS
from sejxl.tables.ids import Ids, describe_similar_id
from sejxl.tables.mapping import describe_setting
from sejxl.tables.model import Table
from sejxl.tables.numbers import parse_number_text

_MAX_REPORTED = 1_000
_MAX_COMPARED_IDS = 2_000
_GRADE = re.compile(r"[\s;,]*([^=:;,]+?)\s*[=:]\s*(-?\d+(?:[.,]\d+)?)(?=$|[\s;,])[\s;,]*")


@dataclass(frozen=True, eq=False)
class MarkRows:
    """The rows of Marks. `ids` lacks criterion and stage where the table names none."""

    table: Table
    problems: Problems
    values: Floats
    is_conflict: Bools
    ids: Mapping[str, Ids]

    def get_codes(self, axis: str) -> Ints:
        return self.ids[axis].codes if axis in self.ids else np.zeros(len(self.table), np.int64)

    def report_rows(
        self, mask: Bools, describe: str | Callable[[int], str], *, warn: bool = False
    ) -> None:
        """Add a problem for each row in `mask`, up to a limit."""
        add_problem = self.problems.add_warning if warn else self.problems.add_error
        rows = np.flatnonzero(mask)
        for count, row in enumerate(rows[: _MAX_REPORTED + 1].tolist()):
            names = {axis: self.ids[axis].get_name(row) for axis in ("proposal", "reviewer")}
            subject = ", ".join(f"{axis} {name}" for axis, name in names.items() if name)
            remainder = f"the same goes for {format_count(len(rows) - count, 'more cell')}."
            message = describe if isinstance(describe, str) else describe(row)
            location = self.table.describe_location(row, "mark", subject)
            add_problem(location, message if count < _MAX_REPORTED else remainder)

    def warn_once(self, mask: Bools, message: str) -> None:
        self.report_rows(mask & (mask.cumsum() == 1), message, warn=True)


def parse_grades(setting: str | None) -> dict[str, float]:
    """Return the mark of each grade, from text such as "A=5; B=4"."""
    if remainder := _GRADE.sub("", setting or ""):
        message = f"grades must read like A=5; B=4; C=3, and {format_cell(remainder)} does not."
        raise InputError.from_location("Settings", message)
    grades: dict[str, float] = {}
    for grade, number in _GRADE.findall(setting or ""):
        mark = float(number.replace(",", "."))
        if parse_number_text(grade)[:2] != (None, None) or normalise_word(grade) in CONFLICT_MARKS:
            message = f"grades: {format_cell(grade)} has a meaning already."
            raise InputError.from_location("Settings", message)
        if grades.setdefault(_normalise_grade(grade), mark) != mark:
            message = f"grades gives {format_cell(grade)} two different marks."
            raise InputError.from_location("Settings", message)
    return grades


def _normalise_grade(grade: object) -> str:
    return " ".join(to_text(grade).upper().replace("−", "-").replace("–", "-").split())


def read_mark_rows(table: Table, options: RankingOptions, problems: Problems) -> MarkRows:
    """Read ids and marks. Rows without a mark may lack ids, and then have the code -1."""
    values, is_conflict, faults = _parse_marks(table, options)
    if "conflict" in table:
        cells = [
            normalise_word(x) in CONFLICT_MARKS
            or ("no" if normalise_word(x) in ("", "none", "na") and x not in ("✓", "✔") else x)
            for x in table["conflict"]
        ]
        is_conflict |= table.with_columns({"conflict": cells}).read_booleans(
            "conflict", problems, default=False
        )
    if "no_conflict" in table:
        is_conflict |= ~table.read_booleans("no_conflict", problems, default=True)
    is_faulty = np.zeros(len(table), bool)
    is_faulty[list(faults)] = True
    has_mark = ~np.isnan(values) | is_faulty
    check_limit(limits.MARKS, int(has_mark.sum()), "marks")

    ids = {axis: read_axis(table, axis, problems) for axis in AXES if axis in table}
    ids = {
        x: y
        for x, y in ids.items()
        if x in ("proposal", "reviewer") or (y.codes[has_mark] >= 0).any()
    }
    rows = MarkRows(table, problems, values, is_conflict, ids)
    rows.report_rows(is_faulty, faults.__getitem__)
    for axis, each in ids.items():
        is_person_or_proposal = axis in ("proposal", "reviewer")
        is_required = has_mark | (is_conflict & is_person_or_proposal)
        rows.report_rows(is_required & (each.codes < 0), f"this mark has no {axis}.")
        for row, usual in each.find_similar_ids().items() if is_person_or_proposal else ():
            location = table.describe_location(row, axis, f"{axis} {each.get_name(row)}")
            problems.add_error(location, describe_similar_id(axis, usual))
    for axis, other in ("proposal", "reviewer"), ("reviewer", "proposal"):
        _check_rare_ids(rows, axis, other, has_mark)
    return rows


def _check_rare_ids(rows: MarkRows, axis: str, other: str, has_mark: Bools) -> None:
    """Report an id of a single review that resembles another id, with which it shares no review."""
    ids, others = rows.ids[axis], rows.ids[other].codes
    if len(ids.names) > _MAX_COMPARED_IDS:
        return
    marked = np.flatnonzero(has_mark & (ids.codes >= 0))
    marks_per_review = math.prod(
        len(rows.ids[x].names) for x in ("criterion", "stage") if x in rows.ids
    )
    if np.bincount(ids.codes[marked], minlength=1).min() > marks_per_review:
        return
    pairs = pd.unique(ids.codes[marked] * (len(rows.ids[other].names) + 1) + others[marked] + 1)
    single = np.flatnonzero(np.bincount(pairs // (len(rows.ids[other].names) + 1)) == 1).tolist()
    if not 0 < len(single) <= min(len(ids.names) / 3, 50):
        return
    keys = [re.sub(r"(?<![\d.])0+(?=\d)", "", name.casefold()) for name in ids.names]
    for code in single:
        row = int((has_mark & (ids.codes == code)).argmax())
        name, overlapping = keys[code], set(ids.codes[has_mark & (others == others[row])])
        candidates = {key: ids.names[x] for x, key in enumerate(keys) if x not in overlapping}
        location = rows.table.describe_location(row, axis, f"{axis} {ids.get_name(row)}")
        if name in candidates:  # P01 beside P1
            rows.problems.add_error(location, describe_similar_id(axis, candidates[name]))
        elif not re.search(r"\d|\b\w$", name) and (
            close := get_close_matches(name, candidates, 1, 0.85)
        ):
            rows.problems.add_warning(location, describe_similar_id(axis, candidates[close[0]]))


def _parse_marks(table: Table, options: RankingOptions) -> tuple[Floats, Bools, dict[int, str]]:
    """Return the marks, the cells that declare a conflict of interest, and the faults by row."""
    grades, cells = parse_grades(options.grades), table["mark"]
    numbers = table.parse_numbers(["mark"])
    is_conflict = np.zeros(len(table), bool)
    if numbers.faults:
        words = {cells[fault.row] for fault in numbers.faults}
        conflicts = {word for word in words if normalise_word(word) in CONFLICT_MARKS}
        meanings = {word: _interpret_word(word, grades) for word in words}
        maxima = {
            x: y["maximum"]
            for x in words
            if (y := LABELLED_MARK.fullmatch(to_text(x)[:200])) and y["maximum"]
        }
        if len(set(maxima.values())) > 1:  # "4/5" and "7/10" are not on one scale
            meanings |= {word: word for word in maxima}
        is_conflict[:] = [cell in conflicts for cell in cells]
        replaced = [meanings.get(cell, cell) for cell in cells]
        numbers = table.with_columns({"mark": replaced}).parse_numbers(["mark"])
    values, is_percent = numbers.values[:, 0], numbers.percent[:, 0]
    advice = " If it is a grade, say what each is worth in the setting grades: A=5; B=4; C=3."
    if grades:
        advice = f" Nor is it one of the grades {format_list(grades, 20)}."
    faults = {row: x + advice * x.endswith('" is not a number.') for row, _, x in numbers.faults}
    for row in np.flatnonzero(values < 0).tolist():
        if to_text(cells[row]).startswith("("):
            faults[row] = (
                f"{format_cell(cells[row])} is in brackets. Remove them, or clear the cell."
            )
            values[row] = np.nan
    if options.highest_mark == 100:
        values[is_percent] = (values[is_percent] * 100).round(12)
    elif is_percent.any() and (values[~is_percent] > 1).any():
        message = "this mark has a percent sign, and others have none. Write all alike."
        faults |= dict.fromkeys(np.flatnonzero(is_percent).tolist(), message)
        values[is_percent] = np.nan
    return values, is_conflict, faults


def _interpret_word(cell: object, grades: Mapping[str, float]) -> object:
    """Return the mark that a grade or a labelled number stands for, None for no mark."""
    if (grade := _normalise_grade(cell)) in grades:
        return grades[grade]
    if normalise_word(cell) in CONFLICT_MARKS | ABSTENTIONS:
        return None
    match = LABELLED_MARK.fullmatch(cell.strip()[:200]) if isinstance(cell, str) else None
    return (match[1] or match[2] or match[3]) if match else cell


def check_scale(rows: MarkRows, values: Floats, options: RankingOptions) -> None:
    """Reject marks beyond a stated end of the scale, or far beyond the others at an open end."""
    lowest, highest = options.lowest_mark, options.highest_mark
    if lowest is not None and highest is not None and lowest >= highest:
        raise InputError.from_location(
            "Settings",
            f"lowest_mark ({lowest:g}) must be below highest_mark ({highest:g}). "
            "If low marks are best, say so with best.",
        )
    if lowest is not None:
        rows.report_rows(
            values < lowest, lambda x: f"the mark {values[x]:g} is below lowest_mark, {lowest:g}."
        )
    if highest is not None:
        rows.report_rows(
            values > highest,
            lambda x: f"the mark {values[x]:g} is above highest_mark, {highest:g}.",
        )
    given = values[~np.isnan(values)]
    if not len(given) or options.missing_values == "none":
        return
    low, high = _find_usual_range(given)
    is_outlier = ((values < low) & (lowest is None)) | ((values > high) & (highest is None))
    codes = " ".join(
        f"{x:.10g}" for x in [*np.unique(values[is_outlier]), *(options.missing_values or ())]
    )

    def describe_outlier(row: int) -> str:
        name, end = (
            ("lowest_mark", given.min()) if values[row] < low else ("highest_mark", given.max())
        )
        return (
            f"the mark {values[row]:g} is far outside the others, which are from {low:g} to "
            f"{high:g}, "
            "and the scale is not stated. If it is mistyped, correct it. If it stands for no "
            "mark, add "
            f"{describe_setting('missing_values', codes)}. If it is on the scale, state the "
            "scale's "
            f"end, as in {describe_setting(name, f'{end:.10g}')}."
        )

    rows.report_rows(is_outlier, describe_outlier)


def _find_usual_range(marks: Floats) -> tuple[float, float]:
    """Return the range of the marks without those that a wide gap separates from the majority."""
    levels, counts = np.unique(marks, return_counts=True)
    shares_above = 1 - counts.cumsum()[:-1] / len(marks)
    below, above, gaps = levels[:-1], levels[1:], np.diff(levels)
    # Scales up to 10 are so common that only a clear majority makes such a mark doubtful.
    is_high = (gaps > below - levels[0]) & (above >= 2 * below) & (below > 0) & (above > 5)
    is_high &= shares_above <= np.where(above > 10, np.where(above > 5 * below, 0.45, 0.25), 0.05)
    high = below[is_high][0] if is_high.any() else levels[-1]
    is_low = (gaps > high - above) & (above > 10) & (below <= above / 2) & (shares_above >= 0.9)
    is_low |= (below < 0) & (above >= 0) & (below < -2 * high) & (shares_above > 0.5)
    # A single negative level, such as -1, beside marks that reach much further above zero.
    is_low[:1] |= (not (levels % 1).any()) & (
        (below[:1] < 0)
        & (above[:1] >= 0)
        & ((high > -3 * below[:1]) | ((above[:1] > 0) & (high > -2 * below[:1])))
    )
    return float(above[is_low][-1] if is_low.any() else levels[0]), float(high)
