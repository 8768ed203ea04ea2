"""Parse the canonical tables into ids and numbers, for the validator and the export."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import compress, product

import numpy as np

from sejxl.classical import limits
from sejxl.classical.tables.columns import FOUR_STEP, LIMITS, PLACEHOLDER_NAMES
from sejxl.classical.tables.items import NUMBER_COLUMNS, ItemFacts
from sejxl.classical.tables.rosters import INCLUSION_COLUMNS, read_inclusion
from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_list
from sejxl.core.limits import check_limit
from sejxl.io.cells import format_cell, is_percent_unit, normalise_word, split_words, suggest_name
from sejxl.io.grid import is_blank
from sejxl.study.model import Study
from sejxl.tables.ids import Ids, describe_similar_id, normalise_id, read_ids
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.model import Table
from sejxl.tables.numbers import Fault, is_number
from sejxl.tables.roster import Roster, read_roster
from sejxl.tables.summaries import is_summary_label

_MAX_SUGGESTIONS = 50
# Numbers with and without a percent sign are on one scale if they come within this factor.
_SCALE_TOLERANCE = 8
_FOUR_STEP_ORDER = ("lowest", "highest", "best", "confidence")  # as they are asked
_ROUND_WORD = re.compile(r"round\d+")
_ROUND = re.compile(r"(?:round|r)?[ _]?(\d{1,4})", re.I)


@dataclass(frozen=True)
class AnswerRows:
    """The rows of Answers. Experts and items are -1 in a note or heading, and where missing."""

    table: Table
    columns: list[str]  # those that hold an answer's numbers
    values: Floats  # (rows, columns), on each item's scale; NaN for a blank or a fault
    percent: Bools  # which were typed with a percent sign
    faults: list[Fault]
    has_answer: Bools
    included: Bools  # by the table's own columns
    experts: Ids
    items: Ints
    facts: ItemFacts
    item_roster: Roster | None

    def locate_cell(self, row: int, column: str) -> str:
        expert, item = self.experts.get_name(row), self.items[row]
        subjects = [f"expert {expert}"] * bool(expert)
        subjects += [f"item {self.facts.names[item]}"] if item >= 0 else []
        return self.table.describe_location(row, column, ", ".join(subjects))

    def get_values(self, names: list[str] | tuple[str, ...]) -> Floats:
        """Return a copy of these columns; an absent one is NaN."""
        values = np.full((len(self.values), len(names)), np.nan, order="F")
        for index, name in enumerate(names):
            if name in self.columns:
                values[:, index] = self.values[:, self.columns.index(name)]
        return values


def has_number(values: Floats) -> Bools:
    """Return which rows are not wholly NaN."""
    return np.asarray(~np.isnan(values).all(axis=1))


def parse_levels(columns: list[str]) -> dict[str, float]:
    return {name: round(float(name[:-1]) / 100, 10) for name in columns if name.endswith("%")}


def parse_rows(study: Study, problems: Problems) -> AnswerRows:
    """Raises only where a table cannot be read at all. A study may lack Answers."""
    tables = {x: study.get_table(x, problems) for x in ("Answers", "Items") if x in study.tables}
    if None in tables.values():
        raise InputError(problems)
    table = tables.get("Answers")
    if table is None:
        cells = dict.fromkeys(("expert", "item", "5%", "50%", "95%"), ())
        table = Table("Answers", cells, lambda *_: "Answers", study.create_context())
    check_limit(limits.ANSWERS, len(table), "rows of answers")
    levels = parse_levels(list(table.cells))
    order = (LIMITS[0], *sorted(levels, key=levels.__getitem__), LIMITS[1], *_FOUR_STEP_ORDER)
    columns, fact_columns = ([x for x in each if x in table] for each in (order, ["realisation"]))
    numbers, start = table.parse_numbers([*fact_columns, *columns]), len(fact_columns)
    values, percent = numbers.values[:, start:], numbers.percent[:, start:]
    has_answer, has_content = has_number(values), has_number(numbers.values)
    faults = []
    for row, column, message in numbers.faults:
        # A row without ids or numbers is a note, such as a row of units.
        if column < start:
            has_content[row] |= not is_blank(table["item"][row])
        elif has_answer[row] or not all(is_blank(table[x][row]) for x in ("expert", "item")):
            faults.append(Fault(row, column - start, message))
            has_answer[row] = has_content[row] = True
    experts, answered_items = _read_row_ids(table, has_answer, has_content, problems)
    roster = read_roster(tables.get("Items"), "item", problems)
    _check_spelling(table, "expert", experts, answered_items, problems)
    _check_expert_names(table, experts, answered_items, problems)
    if roster is None:
        _check_spelling(table, "item", answered_items, experts, problems)
    names, items = _match_items(table, answered_items, roster, problems)
    check_limit(limits.EXPERTS, len(experts.names), "experts")
    check_limit(limits.ITEMS, len(names), "items")
    facts = ItemFacts(names, problems)
    if roster:
        facts.add_roster(
            roster.table, np.append(roster.ids.find_indices(names), -1)[roster.ids.codes]
        )
    facts.add_table(table, items, numbers, fact_columns)
    included = _read_row_inclusion(table, experts.codes, items, problems)
    rows = AnswerRows(
        table, columns, values, percent, faults, has_answer, included, experts, items, facts, roster
    )
    _scale_percentages(rows, problems)
    return rows


def _read_row_ids(
    table: Table, has_answer: Bools, has_content: Bools, problems: Problems
) -> tuple[Ids, Ids]:
    if "expert" not in table and has_answer.any():
        subjects = (x.subject for x in table.context.log if not x.is_used)
        unused = [x.removeprefix("column ") for x in subjects if x.startswith("column ")]
        # Columns of text are the likeliest.
        unused.sort(key=lambda x: any(map(is_number, table.extras.get(x, ())[:1])))
        lines = format_list((describe_mapping({x: "expert"}) for x in unused), 20, "or")
        remedy = f"Say which column does with {lines}." if lines else 'Add a column "expert".'
        raise InputError.from_location(
            table.locate_cell(0, "item"), f"these answers do not say who gave them. {remedy}"
        )
    experts, items = (
        table.read_ids(name, problems, forward_fill=True) for name in ("expert", "item")
    )
    has_item, is_unnamed = np.ones(len(table), bool), np.zeros(len(table), bool)
    # A row with no id at all is not one more answer to the question above it.
    if any(map(is_blank, set(table["item"]))):
        has_item = np.array([not is_blank(cell) for cell in table["item"]], bool)
        is_unnamed = ~has_item & np.array(list(map(is_blank, table["expert"])), bool)
        experts.codes[is_unnamed] = items.codes[is_unnamed] = -1
    for row in np.flatnonzero(has_answer & ((experts.codes < 0) | (items.codes < 0))).tolist():
        if row not in experts.errors and row not in items.errors:
            name = "expert" if experts.codes[row] < 0 else "item"
            lack = "neither an expert nor an item" if is_unnamed[row] else f"no {name}"
            problems.add_error(table.locate_cell(row, name), f"this answer has {lack}.")
    # A row without an answer can still give the scale of an item that others answered.
    is_in_use = np.zeros(len(items.names) + 1, bool)
    is_in_use[items.codes[has_content]] = True
    return experts.select_rows(has_answer), items.select_rows(
        has_content | (has_item & is_in_use[items.codes])
    )


def _check_spelling(table: Table, name: str, ids: Ids, other: Ids, problems: Problems) -> None:
    """Li Na and Lina are two experts if both answered one item, and else one who is misspelt."""
    for row, usual in ids.find_similar_ids().items():
        first, second = (
            other.codes[ids.codes == x] for x in (ids.codes[row], ids.names.index(usual))
        )
        if not np.isin(first, second).any():
            problems.add_error(table.locate_cell(row, name), describe_similar_id(name, usual))


def _check_expert_names(table: Table, experts: Ids, items: Ids, problems: Problems) -> None:
    """Reject a leftover example, and Benn who answered only the few items that Ben did not."""
    counts = np.bincount(experts.codes + 1, minlength=len(experts.names) + 1)[1:]
    is_rare = 2 * counts < counts.max(initial=0)
    is_by_item = any(x.rule.endswith("for each item") for x in table.context.log)
    is_rare &= is_rare.sum() <= _MAX_SUGGESTIONS
    for code, name in enumerate(experts.names):
        remedy = ""
        word = normalise_word(name)
        # A row called Mean was checked by its numbers, but a block of columns is not.
        if (
            word in PLACEHOLDER_NAMES
            or _ROUND_WORD.fullmatch(word)
            or (is_summary_label(name, include_weak=False) and is_by_item)
        ):
            remedy = (
                f"may be no expert. To leave these rows out, add {describe_mapping({name: IGNORE})}"
            )
        elif is_rare[code] and not re.search(r"\d|\b\w$", name):
            answered = np.isin(items.codes, items.codes[experts.codes == code])
            others = np.setdiff1d(np.flatnonzero(~is_rare), experts.codes[answered])
            for match in get_close_matches(name, [experts.names[x] for x in others], 1, 0.8):
                remedy = (
                    f"answered only items that {match} did not. If they are one, spell them alike"
                )
        if remedy and not table.context.get_meaning(name):
            problems.add_error(
                table.locate_cell(int(np.argmax(experts.codes == code)), "expert"),
                f"{name} {remedy}. For an expert of that name, add "
                f"{describe_mapping({name: 'expert'})}.",
            )


def _match_items(
    table: Table, answered: Ids, roster: Roster | None, problems: Problems
) -> tuple[tuple[str, ...], Ints]:
    """Return the study's items, and the index among them of each row's item."""
    if roster is None:
        return answered.names, answered.codes
    names, source = roster.ids.names, roster.table.source
    indices = answered.find_indices(names)
    unlisted = list(compress(answered.names, indices < 0))
    lists_only_seeds = split_words(source) & {"realisation", "realisations", "seeds"}
    if unlisted and lists_only_seeds and (indices >= 0).sum() == len(names):
        problems.add_warning(source, f"not listed here, and so targets: {format_list(unlisted)}.")
        return answered.names, answered.codes
    remedy = ""
    for header, cells in {**roster.table.cells, **roster.table.extras}.items() if unlisted else ():
        if (answered.find_indices(read_ids(cells).names) >= 0).all():
            line = describe_mapping({get_header_text(roster.table, header): "item"})
            remedy = f" To take the items from another of its columns, add {line}."
    for count, name in enumerate(unlisted[:1] if remedy else unlisted):
        hint = remedy or (suggest_name(name, names) if count < _MAX_SUGGESTIONS else "")
        row = int(np.argmax(answered.codes == answered.names.index(name)))
        problems.add_error(
            table.locate_cell(row, "item"), f"item {name} is not in the Items table.{hint}"
        )
    return names, np.append(indices, -1)[answered.codes]


def get_header_text(table: Table, name: str) -> str:
    """Return the user's header of a canonical column."""
    subjects = (x.subject for x in table.context.log if x.is_used and x.rule == name)
    return next(subjects, name).removeprefix("column ")


def _read_row_inclusion(table: Table, experts: Ints, items: Ints, problems: Problems) -> Bools:
    """Beside answers, a switch applies to its row, unless it may be meant for a whole block."""
    included = read_inclusion(table, problems)
    if included.all():
        return included
    names = [name for name in INCLUSION_COLUMNS if name in table]
    is_filled = np.any([[not is_blank(cell) for cell in table[name]] for name in names], axis=0)
    for subject, codes in (("expert", experts), ("item", items)):
        starts = np.diff(codes, prepend=-2) != 0
        is_block_start = starts & ~np.append(starts[1:], True)
        if is_block_start[is_filled].all():
            problems.add_error(
                table.locate_cell(int(included.argmin()), names[0]),
                f"this could switch off one answer or the whole {subject}. Fill in every row of "
                "the column, or add "
                f"{describe_mapping({get_header_text(table, names[0]): IGNORE})}.",
            )
    return included


def read_rounds(rows: AnswerRows, problems: Problems) -> Ints:
    """Return each row's round. Blanks are round 1, unless another row says 1."""
    if "round" not in rows.table:
        return np.ones(len(rows.table), np.int64)
    ids = rows.table.read_ids("round", problems)
    if len(ids.codes) and ids.codes[: rows.has_answer.argmax() + 1].max() >= 0:
        ids = rows.table.read_ids("round", problems, forward_fill=True)
    numbers = [int(match[1]) if (match := _ROUND.fullmatch(name)) else -1 for name in ids.names]
    rounds = np.array([*numbers, -1 if {0, 1} & set(numbers) else 1], np.int64)[ids.codes]
    for row in np.flatnonzero((rounds < 0) & rows.has_answer).tolist():
        line = describe_mapping({get_header_text(rows.table, "round"): IGNORE})
        problems.add_error(
            rows.locate_cell(row, "round"),
            "a round must be a whole number, not "
            f"{format_cell(normalise_id(rows.table['round'][row]))}. "
            f"If the column holds something else, add {line}.",
        )
    return rounds


def _scale_percentages(rows: AnswerRows, problems: Problems) -> None:
    """Decide for each item alone whether "40%" is 40: by its other numbers, its max or its unit."""
    facts, values = rows.facts, rows.values
    if not facts.percent_cells and not rows.percent.any():
        return
    is_quantity = np.array([name != FOUR_STEP[-1] for name in rows.columns], bool)
    signed = rows.percent & is_quantity
    items = {*rows.items[signed.any(axis=1)].tolist(), *(x for _, x in facts.percent_cells)} - {-1}
    if not items:
        return
    scaled, units, order = [], facts.get_texts("unit"), np.argsort(rows.items, kind="stable")
    starts = np.searchsorted(rows.items[order], np.arange(len(facts.names) + 1))
    for item in sorted(items):
        own = order[starts[item] : starts[item + 1]]
        typed = [name for name in NUMBER_COLUMNS if (name, item) in facts.percent_cells]
        with_sign, plain = (values[own][x[own]].tolist() for x in (signed, ~signed & is_quantity))
        realisation = facts.values.get("realisation", {}).get(item, np.nan)
        (with_sign if "realisation" in typed else plain).append(realisation)
        signed_sizes, plain_sizes = (
            np.abs([x for x in each if x and x == x]) for each in (with_sign, plain)
        )
        bounds = [
            facts.values[x][item]
            for x in ("max", "total")
            if item in facts.values.get(x, {}) and x not in typed
        ]
        if len(plain_sizes) and len(signed_sizes):
            ratio = float(np.median(plain_sizes) / np.median(signed_sizes))
        elif len(plain_sizes):  # only a bound, or a zero, has the sign
            ratio = 100 if plain_sizes.max() > 1 else 1
        else:
            ratio = (
                100
                if (bounds[0] > _SCALE_TOLERANCE if bounds else is_percent_unit(units[item]))
                else 1
            )
        if 100 / _SCALE_TOLERANCE <= ratio <= 100 * _SCALE_TOLERANCE:
            scaled.append(item)
        elif not 1 / _SCALE_TOLERANCE <= ratio <= _SCALE_TOLERANCE:
            cells = [(int(own[row]), rows.columns[x]) for row, x in np.argwhere(signed[own])]
            problems.add_error(
                rows.locate_cell(*cells[0]) if cells else facts.locate_cell(typed[0], item),
                "this item has values with and without a percent sign, and it is not clear "
                "whether 5% stands for 5 or for 0.05. Write them all the same way.",
            )
    mask = signed & np.isin(rows.items, scaled)[:, None]
    values[mask] = list(map(_to_percentage, values[mask]))
    for name, item in facts.percent_cells & set(product(NUMBER_COLUMNS, scaled)):
        facts.values[name][item] = _to_percentage(facts.values[name][item])


def _to_percentage(value: float) -> float:
    # Through text, so that 7% is exactly 7: a realisation can equal a quantile.
    return float(f"{value * 100:.15g}")
