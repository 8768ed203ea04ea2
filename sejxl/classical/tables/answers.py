"""Validate each answer: quantiles, plausible limits and four-step answers."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from sejxl.classical.options import ClassicalOptions
from sejxl.classical.tables.columns import FOUR_STEP, LIMITS
from sejxl.classical.tables.rows import AnswerRows, get_header_text, has_number, parse_levels
from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.core.errors import Problems
from sejxl.core.formatting import format_list
from sejxl.tables.ids import read_ids
from sejxl.tables.levels import format_level
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.numbers import MAX_MAGNITUDE

_TIE_ERROR = (
    "{previous_name} and {name} are equal ({value}), which would give infinite information. "
    "Correct the answer, or use the setting ties = spread to move them slightly apart."
)


@dataclass(frozen=True)
class Answers:
    """By row of the table; only the rows in `is_valid` are meaningful."""

    levels: Floats
    quantiles: Floats  # (rows, levels), NaN at the levels that were not asked for the item
    limits: Floats | None  # (rows, 2)
    four_step: Floats | None  # (rows, 4), in the order of FOUR_STEP
    is_valid: Bools


class AnswerValidator:
    """A fault is an error in a row that is analysed, and a warning in a switched-off expert's."""

    def __init__(
        self,
        rows: AnswerRows,
        is_expert_included: Bools,
        options: ClassicalOptions,
        problems: Problems,
    ) -> None:
        self._rows, self._options, self._problems = rows, options, problems
        self._is_analysed = is_expert_included
        self._is_active = rows.included & np.append(rows.facts.included, True)[rows.items]
        self._is_valid = (
            self._is_active & rows.has_answer & (rows.experts.codes >= 0) & (rows.items >= 0)
        )
        _, log, lower, upper = rows.facts.arrays
        self._log = log[rows.items, None]
        self._lower, self._upper = lower[rows.items, None], upper[rows.items, None]

    def validate_rows(self, rounds: Ints) -> Answers:
        rows = self._rows
        self._reject_duplicates(rounds)
        for row, column, message in rows.faults:
            self._reject(row, rows.columns[column], message)
        levels = parse_levels(rows.columns)
        quantiles, four_step = rows.get_values(list(levels)), None
        if not set(FOUR_STEP).isdisjoint(rows.columns):
            four_step, standardised = self._standardise(has_number(quantiles))
            tail = round((1 - self._options.interval_level) / 2, 10)
            added = {format_level(x): x for x in (tail, 0.5, round(1 - tail, 10))}
            levels = dict(sorted((levels | added).items(), key=lambda pair: pair[1]))
            quantiles, mask = rows.get_values(list(levels)), has_number(four_step)
            columns = [list(levels).index(x) for x in added]
            quantiles[np.flatnonzero(mask)[:, None], columns] = standardised[mask]
        is_asked = self._find_asked_levels(quantiles, list(levels))
        self._check_values(quantiles, list(levels))
        limits = None if set(LIMITS).isdisjoint(rows.columns) else self._check_limits(quantiles)
        probabilities = np.array(list(levels.values()))[is_asked]
        return Answers(probabilities, quantiles[:, is_asked], limits, four_step, self._is_valid)

    def _reject(self, row: int, column: str, message: str) -> None:
        self._is_valid[row] = False
        location = self._rows.locate_cell(row, column)
        if self._is_active[row] and self._is_analysed[row]:
            self._problems.add_error(location, message)
        elif self._is_active[row]:
            self._problems.add_warning(location, f"{message} (This expert is switched off.)")

    def _reject_where(
        self, mask: Bools, names: list[str] | tuple[str, ...], describe: Callable[[int, int], str]
    ) -> None:
        """Reject each row that is still valid at its first cell in `mask` (rows, names)."""
        for row in np.flatnonzero(mask.any(axis=1) & self._is_valid).tolist() if mask.any() else ():
            index = int(mask[row].argmax())
            self._reject(row, names[index], describe(row, index))

    def _skip_incomplete(self, is_missing: Bools, names: list[str] | tuple[str, ...]) -> None:
        for row in np.flatnonzero(is_missing.any(axis=1) & self._is_valid).tolist():
            missing = list(compress(names, is_missing[row]))
            self._is_valid[row] = False
            self._problems.add_warning(
                self._rows.locate_cell(row, missing[0]),
                f"the answer lacks {format_list(missing)}, so it counts as unanswered.",
            )

    def _find_asked_levels(self, quantiles: Floats, names: list[str]) -> Bools:
        """A level was asked for an item if an included expert gave it. Return those of any item."""
        is_given, items = ~np.isnan(quantiles), self._rows.items
        if is_given.all() or is_given[self._is_valid].all():
            return np.ones(len(names), bool)
        is_asked = np.zeros((len(self._rows.facts.names), len(names)), bool)
        given_rows, given_levels = np.nonzero(
            is_given & (self._is_valid & self._is_analysed)[:, None]
        )
        is_asked[items[given_rows], given_levels] = True
        is_used = is_asked.any(axis=0) | ~is_asked.any()
        # One number alone is an incomplete answer, unless that is all that the study asks for.
        is_asked[is_asked.sum(axis=1) < 2] = is_used
        quantiles[~is_asked[items]] = np.nan
        is_missing = is_asked[items] & ~is_given
        self._reject_other_levels(is_missing, is_given, names)
        self._skip_incomplete(is_missing, names)
        return np.asarray(is_used)

    def _reject_other_levels(self, is_missing: Bools, is_given: Bools, names: list[str]) -> None:
        """Reject an expert whose every answer lacks the same levels: they were asked others."""
        experts, is_incomplete = self._rows.experts.codes, is_missing.any(axis=1)
        is_doubtful = self._is_valid & ~np.isin(experts, experts[self._is_valid & ~is_incomplete])
        for expert in np.unique(experts[is_doubtful]).tolist():
            row, *others = np.flatnonzero(is_doubtful & (experts == expert)).tolist()
            if others and (is_given[others] == is_given[row]).all():
                missing = list(compress(names, is_missing[row]))
                self._reject(
                    row,
                    next(compress(names, is_given[row])),
                    f"this expert gave {format_list(compress(names, is_given[row]))}, and never "
                    f"{format_list(missing)}, which others gave. Correct the headers, switch the "
                    f"expert off, or add {describe_mapping(dict.fromkeys(missing, IGNORE))}.",
                )

    def _check_values(self, values: Floats, names: list[str]) -> None:
        previous = np.full_like(values, -np.inf)
        previous[:, 1:] = np.fmax.accumulate(values[:, :-1], axis=1)
        with np.errstate(invalid="ignore"):  # rows that were rejected can hold infinities
            steps = values - previous
        # Too close to tell apart after rounding, or after taking logarithms.
        is_tied = (steps >= 0) & (steps <= 1e-13 * np.abs(values))
        order = (
            "{name} must not be below {previous_name}"
            if names[0] == FOUR_STEP[0]
            else "quantiles must increase"
        )
        for mask, template in (
            (steps < 0, order + ", but {name} is {value} and {previous_name} is {previous}."),
            (values < self._lower, "{value} is below the item's min of {lower}."),
            (values > self._upper, "{value} is above the item's max of {upper}."),
            (self._log & (values <= 0), "on a log item values must be above 0, not {value}."),
            (is_tied & (self._options.ties != "spread"), _TIE_ERROR),
        ):

            def describe_fault(row: int, index: int, template: str = template) -> str:
                earlier = np.flatnonzero(values[row, :index] == previous[row, index])
                numbers = {
                    "value": values[row, index],
                    "previous": previous[row, index],
                    "lower": self._lower[row, 0],
                    "upper": self._upper[row, 0],
                }
                texts = {key: f"{number:.15g}" for key, number in numbers.items()}
                return template.format(
                    name=names[index],
                    previous_name=names[earlier[-1]] if len(earlier) else "",
                    **texts,
                )

            self._reject_where(mask, names, describe_fault)

    def _check_limits(self, quantiles: Floats) -> Floats:
        limits = self._rows.get_values(LIMITS)
        outer = np.column_stack(
            [np.fmin.reduce(quantiles, axis=1), np.fmax.reduce(quantiles, axis=1)]
        )
        bounds, signs = np.hstack([self._lower, self._upper]), np.array([-1, 1])
        sides = ("below", "above")
        self._reject_where(
            signs * limits > signs * bounds,
            LIMITS,
            lambda row, x: (
                f"{limits[row, x]:.15g} is {sides[x]} the item's {('min', 'max')[x]} of "
                f"{bounds[row, x]:.15g}."
            ),
        )
        self._reject_where(
            self._log & (limits < 0),
            LIMITS,
            lambda *_: "on a log item a limit must not be below 0.",
        )
        # These limits say no more than the item's bound or scale does.
        limits[
            ((limits == outer) & (limits == bounds)) | (self._log & (limits == 0) & (signs < 0))
        ] = np.nan
        self._reject_where(
            signs * limits <= signs * outer,
            LIMITS,
            lambda row, x: (
                f"{LIMITS[x]} must be {sides[x]} the {('lowest', 'highest')[x]} quantile, "
                f"{outer[row, x]:.15g}, but it is {limits[row, x]:.15g}."
            ),
        )
        return limits

    def _standardise(self, has_quantiles: Bools) -> tuple[Floats, Floats]:
        """Return the four-step answers, and their quantiles at `interval_level`."""
        raw = self._rows.get_values(FOUR_STEP)
        is_given, stated = ~np.isnan(raw), raw[:, 3:].copy()
        self._reject_where(
            is_given & has_quantiles[:, None],
            FOUR_STEP,
            lambda *_: "this row has both quantiles and a four-step answer.",
        )
        self._skip_incomplete(~is_given[:, :3] & ~has_quantiles[:, None], FOUR_STEP[:3])
        self._check_values(raw[:, :3], list(FOUR_STEP))
        is_plain = np.ones_like(stated, bool)
        if "confidence" in self._rows.columns:
            is_plain = ~self._rows.percent[:, self._rows.columns.index("confidence"), None]
        is_percentage = is_plain & (stated > 1)
        confidence = np.where(is_percentage, stated / 100, stated)
        for mask, message in (
            (
                np.isnan(stated) & ~has_quantiles[:, None],
                "the confidence is missing, so the interval has no level.",
            ),
            (
                (confidence <= 0) | (confidence > 1),
                "a confidence must be above 0 and at most 100%, but it is {:g}.",
            ),
            (
                is_plain & (stated >= 1) & (stated <= 10) & is_percentage.any(),
                "a confidence of {:g} looks like a rating. Write a percentage, with its sign if "
                "it is below 11%.",
            ),
        ):
            for row in np.flatnonzero(mask[:, 0] & self._is_valid).tolist():
                self._reject(row, "confidence", message.format(stated[row, 0]))
        for row in np.flatnonzero((confidence[:, 0] < 0.5) & self._is_valid).tolist():
            self._problems.add_warning(
                self._rows.locate_cell(row, "confidence"),
                f"a confidence of {format_level(confidence[row, 0])} is below 50%, so the "
                "interval is widened greatly.",
            )
        raw[:, 3:], values, best = confidence, raw[:, :3], raw[:, 1:2]
        with np.errstate(all="ignore"):  # invalid rows are calculated too
            factor = self._options.interval_level / confidence
            stretched = np.where(
                self._log, best * (values / best) ** factor, best + (values - best) * factor
            )
        quantiles = np.clip(np.where(factor == 1, values, stretched), self._lower, self._upper)
        self._reject_where(
            (np.abs(quantiles) > MAX_MAGNITUDE) | (self._log & (quantiles <= 0)),
            FOUR_STEP[3:] * 3,
            lambda *_: (
                f"this confidence widens the interval beyond the limit of {MAX_MAGNITUDE:g}."
            ),
        )
        return raw, quantiles

    def _reject_duplicates(self, rounds: Ints) -> None:
        rows, indices = self._rows, np.flatnonzero(self._is_valid)
        keys = (
            (rounds * len(rows.experts.names) + rows.experts.codes) * len(rows.facts.names)
            + rows.items
        )[indices]
        if np.diff(np.sort(keys)).all():
            return
        remedy = ""
        for header, cells in rows.table.extras.items():
            ids = read_ids(cells)
            is_distinct = len(
                set(zip(keys.tolist(), ids.codes[indices].tolist(), strict=True))
            ) == len(keys)
            # A column that tells the answers apart, and is no row counter.
            if is_distinct and 2 * len(ids.names) <= len(keys) and not remedy:
                joined = describe_mapping(
                    {get_header_text(rows.table, "item"): "item", header: "item"}
                )
                remedy = (
                    f' If "{header}" is part of the item, add {joined}. If it is the round, add '
                    f"{describe_mapping({header: 'round'})}."
                )
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        repeats = np.flatnonzero(first[inverse] != np.arange(len(keys))).tolist()
        for index in repeats:
            earlier = rows.table.locate_cell(int(indices[first[inverse[index]]]), rows.columns[0])
            if remedy and index != repeats[0] and self._problems.has_errors:
                self._is_valid[indices[index]] = False
            else:
                message = (
                    f"this expert answered this item twice; the other is in {earlier}.{remedy}"
                )
                self._reject(int(indices[index]), rows.columns[0], message)
