"""Wide layouts: a row per expert with columns per item, as survey tools export, or the reverse."""

from collections import Counter
from dataclasses import replace

from sejxl.classical.tables.columns import (
    ITEM_ROW_COLUMNS,
    REALISATION,
    RESPONDENT_WORDS,
    SURVEY_COLUMNS,
)
from sejxl.classical.tables.fields import (
    Field,
    is_count,
    is_numbering,
    is_symmetric,
    parse_field,
    resolve_fields,
    split_header,
)
from sejxl.classical.tables.layouts import move_realisations
from sejxl.classical.tables.rosters import extract_answers, resolve_columns
from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word, split_words
from sejxl.io.grid import is_blank
from sejxl.tables.context import ReadContext
from sejxl.tables.headers import Header, match_header
from sejxl.tables.ids import normalise_id
from sejxl.tables.levels import Level, to_probabilities
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.model import Table, unpivot_table
from sejxl.tables.numbers import is_number

ItemFields = dict[str, dict[int, Field]]


def group_fields(header: Header, context: ReadContext) -> tuple[ItemFields, dict[int, str]]:
    """Return each item's fields, and the text that names the field in each split header.

    The item is part of the header, or stands above its first column; "" where it is neither.
    """
    items: ItemFields = {}
    suffixes, above = {}, ""
    texts = header.grid.rows[header.row]
    splits = [split_header(text) if isinstance(text, str) else None for text in texts]
    # "Q1 - Median" is a level of its own, unless another header shows Q1 to be an item.
    names = {x[0] for x, text in zip(splits, texts, strict=True) if x and not parse_field(text)}
    for index, (label, text, parts) in enumerate(zip(header.labels, texts, splits, strict=True)):
        if parts and parts[0] in names:
            item, suffixes[index], above = normalise_id(parts[0]), parts[1], ""
            if context.is_ignored(item) or label is None:
                continue
            field = parse_field(
                context.get_meaning(text) or context.get_meaning(parts[1]) or parts[1]
            )
        else:
            field = parse_field(label)
            title = normalise_id(header.grid.get_value(header.row - 1, index)) if header.row else ""
            item = above = (title or above) if field or (label is None and text) else ""
        if field and not context.is_ignored(item):
            items.setdefault(item, {})[index] = field
    return items, suffixes


def _is_answer(fields: dict[int, Field]) -> bool:
    """Whether these are certainly an answer's: "Rain_5" is only beside the like of "Rain_95"."""
    levels = [field for field in fields.values() if isinstance(field, Level)]
    if len(fields) < 2 or is_numbering(levels):
        return False
    if not levels:
        return len(set(fields.values())) > 2
    is_stated = any(x.number and not (is_count(x) and x.is_bare) for x in levels)
    return is_stated or is_symmetric(to_probabilities(levels, allow_limits=True))


def _is_whole_set(fields: dict[int, Field]) -> bool:
    levels = [field for field in fields.values() if isinstance(field, Level)]
    probabilities = to_probabilities(levels, allow_limits=True)
    return not levels or (
        0.5 in probabilities
        and is_symmetric(probabilities)
        and probabilities == sorted(set(probabilities))
    )


def match_survey(header: Header, context: ReadContext) -> Header | None:
    items, suffixes = group_fields(header, context)
    answers = [each for item, each in items.items() if item and _is_answer(each)]
    if not any(index in suffixes for each in answers for index in each):
        # Any row of small numbers looks like levels under titles, but seldom the same ones twice.
        counts = Counter(tuple(each.values()) for each in answers)
        answers = [x for x in answers if counts[tuple(x.values())] > 1 or _is_whole_set(x)]
    if not answers:
        return None
    for row in range(max(header.row - 1, 0), header.row + 1):
        by_item = resolve_columns(match_header(header.grid, row, ITEM_ROW_COLUMNS, context))
        if "item" in by_item and len(answers) > 1 and "expert" not in header:
            return replace(by_item, row=header.row, labels=header.labels)
    if "item" in header:
        return None
    header = match_respondent(header, items, context)
    return header if "expert" in header or len(items) > 1 or "" not in items else None


def match_respondent(header: Header, items: ItemFields, context: ReadContext) -> Header:
    """Match the other columns, whose headers may stand in the row of the items."""
    grid, row = header.grid, header.row
    header = resolve_columns(match_header(grid, row, SURVEY_COLUMNS, context))
    if "expert" not in header and row:
        above = resolve_columns(match_header(grid, row - 1, SURVEY_COLUMNS, context))
        header = replace(header, columns={**above.columns, **header.columns}, rivals=above.rivals)
    start = min(index for fields in items.values() for index in fields)
    asking = tuple(x for x in range(start) if split_words(header.labels[x]) & RESPONDENT_WORDS)
    if "expert" not in header and asking:
        rivals = {"expert": asking} if len(asking) > 1 else {}
        header = replace(header.with_columns({"expert": asking[0]}), rivals=rivals)
    return header


def read_survey(header: Header, context: ReadContext) -> Table:
    columns = _resolve_item_columns(header, context)
    realisation_items = {
        normalise_word(text): item
        for item in (columns if "item" not in header else ())
        for word in ("realisation", *REALISATION)
        for text in (f"{item} {word}", f"{word} {item}")
    }
    for index in header.free_indices:
        if item := realisation_items.get(normalise_word(header.labels[index])):
            columns[item].setdefault("realisation", index)
    header = header.with_columns({str(x): x for each in columns.values() for x in each.values()})
    table = extract_answers(header, context)
    # A row of units, or of Qualtrics' import ids, continues the header.
    values = [cells[0] for name, cells in table.cells.items() if name.isdigit() and cells]
    is_units = (
        "expert" in table
        and len(table)
        and is_blank(table["expert"][0])
        and not any(map(is_number, values))
    )
    if is_units or any(str(cell).startswith('{"ImportId"') for cell in values):
        context.log_unused(header.grid, "the row under the header", "it continues the header")
        table = table.select_rows(range(1, len(table)))
    shared = [name for name in table.cells if name in header.specs]
    blocks = [
        (
            {"expert" if "item" in header else "item": item},
            {name: str(index) for name, index in each.items()},
        )
        for item, each in columns.items()
    ]
    return move_realisations(unpivot_table(table, shared, blocks))


def _resolve_item_columns(header: Header, context: ReadContext) -> dict[str, dict[str, int]]:
    items, suffixes = group_fields(header, context)
    usual = {x for item, each in items.items() if item and _is_answer(each) for x in each.values()}
    # A lone "Confidence (90%)" is no item, but a lone "Rainfal - 5%" is a misspelt one.
    items = {item: each for item, each in items.items() if usual & set(each.values())}
    if "" in items:
        index = min(items[""])
        raise InputError.from_location(
            header.locate_column(index),
            "this column has no title. Write its item or expert above the first column, or add "
            f"{describe_mapping({header.get_text(index): IGNORE})}.",
        )
    is_uniform = len({tuple(each.values()) for each in items.values()}) == 1
    columns, problems = {}, Problems()
    for item, fields in items.items():
        try:
            columns[item] = resolve_fields(header, fields, (), suffixes if is_uniform else None)
        except InputError as error:
            problems += error.problems[: not (is_uniform and problems)]
    names = list(dict.fromkeys(x for each in columns.values() for x in each if x.endswith("%")))
    taken = {index for each in items.values() for index in each}
    for item, each in columns.items() if not is_uniform else ():
        own = list(items[item])
        levels = [float(name[:-1]) / 100 for name in each if name in names]
        lacks_median = "50%" in names and "50%" not in each
        is_whole = len(each) > 1 and (set(names) <= set(each) or not levels)
        if not is_whole and (lacks_median or not is_symmetric(levels)):
            missing = format_list(name for name in names if name not in each)
            nearby = [
                x for x in header.free_indices if own[0] - 1 <= x <= own[-1] + 1 and x not in taken
            ]
            unread = "".join(
                f" {format_cell(header.get_text(x))} names no item and level." for x in nearby
            )
            problems.add_error(
                header.locate_column(own[0]),
                f"{item} has no column for {missing or 'an interval'}, which the others "
                f"have.{unread} Correct the headers, or leave it out with "
                f"{describe_mapping({header.get_text(x): IGNORE for x in own})}.",
            )
    problems.raise_errors()
    return columns
