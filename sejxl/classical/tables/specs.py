"""The tables of an elicitation, and the errors for sheets that match none of their layouts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sejxl.classical.tables import layouts, survey
from sejxl.classical.tables.columns import (
    ANSWER_COLUMNS,
    EXCLUDED_STATUSES,
    EXPERT_COLUMNS,
    ITEM_COLUMNS,
)
from sejxl.classical.tables.fields import (
    describe_unknown_levels,
    has_numbers,
    is_increasing,
    is_numbering,
    is_symmetric,
    parse_field,
    split_header,
    suggest_levels,
)
from sejxl.classical.tables.rosters import (
    extract_roster,
    match_experts,
    match_items,
    resolve_columns,
)
from sejxl.core.errors import InputError, Problem
from sejxl.io.cells import normalise_word
from sejxl.io.grid import Grid, is_blank
from sejxl.tables.context import ReadContext
from sejxl.tables.headers import Header, iter_headers
from sejxl.tables.ids import normalise_id
from sejxl.tables.layout import (
    Diagnosis,
    Layout,
    TableSpec,
    describe_missing_columns,
    find_likely_header,
    read_table,
    suggest_columns,
)
from sejxl.tables.levels import Level, to_probabilities
from sejxl.tables.model import Table
from sejxl.tables.numbers import is_number

_ROUND_NAME = re.compile(r"(?<![a-z])round[ _-]?(\d{1,2})(?!\d)", re.I)
_QUANTILES = "a column for each quantile (such as 5%)"


def _match_answers(grid: Grid, context: ReadContext) -> Header | None:
    """The first row that heads any layout decides, so that no data row is taken for a header."""
    for header in iter_headers(grid, ANSWER_COLUMNS, context):
        has_item = "item" in header or "question" in header
        match = None
        if not has_item or "expert" not in header:
            match = survey.match_survey(resolve_columns(header), context)
        if has_item and not match:
            match = layouts.match_answer_rows(header) or layouts.match_quantile_rows(header)
        if match:
            return match
    return None


def _read_answers(header: Header, context: ReadContext) -> Table:
    if header.specs is not ANSWER_COLUMNS:
        unit, read = "item" if "item" in header else "expert", survey.read_survey
    elif "level" in header:
        unit, read = "quantile", layouts.read_quantile_rows
    else:
        unit, read = "answer", layouts.read_answer_rows
    row = header.grid.top + header.row + 1
    context.log_used(header.grid, f"row {row}", f"the header, above a row for each {unit}")
    table = read(header, context)
    if "round" not in table and (match := _ROUND_NAME.search(header.grid.name)):
        return table.with_columns({"round": (int(match[1]),) * len(table)})
    return table


def _diagnose_answers(grid: Grid, context: ReadContext) -> Diagnosis:
    headers = list(iter_headers(grid, ANSWER_COLUMNS, context))
    # Where P1 and 3 are data, the header is the first row that is about as wide as they are.
    widths = [sum(not is_blank(cell) for cell in grid.rows[x.row]) for x in headers]
    first = next(index for index, width in enumerate(widths) if 4 * width >= 3 * max(widths))
    header, fields = max(
        (layouts.find_fields(x) for index, x in enumerate(headers) if index <= first or x.columns),
        key=lambda x: (
            len(x[0].columns) + sum(not is_number(x[0].labels[i]) for i in x[1]),
            x[0].row == headers[first].row,
        ),
    )
    below = [x for x in headers if x.row > header.row][:1]
    if below and not header.columns and 2 * len(header.free_indices) < len(below[0].free_indices):
        return Diagnosis(0, _describe_missing(below[0], ANSWERS.required, {}))
    missing = [name for name in ("expert", "item") if name not in header]
    level_index = next((x for x in header.free_indices if _has_levels(header, x)), None)
    if not fields and "level" in header and "value" not in header:
        missing.append("value")
    elif not fields and "level" not in header and level_index is not None:
        missing += [] if "value" in header else ["value"]
        suggestions = suggest_columns(header.with_columns({"level": level_index}), missing)
        suggestions[header.get_text(level_index)] = "level"
        return Diagnosis(
            4 - len(missing), _describe_missing(header, [*missing, "level"], suggestions)
        )
    items, suffixes = survey.group_fields(header, context)
    groups = [each for item, each in items.items() if item and len(each) > 1]
    if groups and "item" in missing and not fields:
        header = survey.match_respondent(header, items, context)
        problem = describe_unknown_levels(header, list(groups[0]), {}, suffixes).problems[0]
        is_shared = len(groups) > 1 or not is_numbering(groups[0].values())
        return Diagnosis(("expert" in header) * (1 + is_shared), problem)
    others = [x for x in header.free_indices if x not in fields and not is_number(header.labels[x])]
    id_indices = [
        x
        for x in others
        if (x == others[0] and len(missing) == 2)
        or _is_id_candidate(header, x)
        or "value" in missing
    ]
    score: float = 2 - len(missing) + (len(fields) > 1 and bool(others or not missing))
    if len(id_indices) < len(missing) and "expert" in missing and (fields or others):
        missing.remove("expert")  # a sheet's name can give it
    taken = {str(x): x for x in (*fields, *others) if x not in id_indices}
    suggestions = suggest_columns(header.with_columns(taken), missing)
    is_by_quantile = not fields and "level" in header
    if not is_by_quantile and not layouts.match_answer_rows(
        header.with_columns({"expert": -1, "item": -1})
    ):
        unused = [
            x for x in others if header.get_text(x) not in suggestions and has_numbers(header, x)
        ]
        indices = sorted(
            [*fields, *unused]
            if len(fields) < 2
            else [*fields, *(x for x in unused if min(fields) < x < max(fields))]
        )
        score += 2 * is_increasing(header, indices)
        if indices and not missing:
            return Diagnosis(score, describe_unknown_levels(header, indices, {}).problems[0])
        missing.append(_QUANTILES)
        levels = suggest_levels(header, indices, {}) if indices else {}
        suggestions |= {header.get_text(index): level for index, level in levels.items()}
        score -= 0.5
    if others and any(
        isinstance(x, Level) and (x.is_percent or x.number < 1) for x in fields.values()
    ):
        # Then it is a header, although 5% and 95% are numbers.
        header = header.with_columns({str(x): x for x in fields})
    return Diagnosis(score, _describe_missing(header, missing, suggestions))


def _describe_missing(
    header: Header, missing: Sequence[str], suggestions: dict[object, str]
) -> Problem:
    problem = describe_missing_columns(header, "Answers", missing, suggestions)
    return replace(problem, text=problem.text.replace(f'"{_QUANTILES}"', _QUANTILES))


def _has_levels(header: Header, index: int) -> bool:
    """Whether a column repeats a few levels, or words such as lower, best and upper."""
    sample = header.sample_column(index)
    cells = set(sample)
    if not 1 < len(cells) <= min(len(sample) // 2, 7):
        return False
    fields = [parse_field(x) or parse_field((split_header(str(x)) or "  ")[1]) for x in cells]
    if all(isinstance(x, str) for x in fields):
        return True
    levels = [x for x in fields if isinstance(x, Level)]
    return (
        len(levels) == len(cells)
        and not is_numbering(levels)
        and is_symmetric(to_probabilities(levels))
    )


def _is_id_candidate(header: Header, index: int) -> bool:
    sample = header.sample_column(index)
    return not has_numbers(header, index) or 2 * len(set(sample)) <= len(sample)


def _diagnose_roster(table_name: str, grid: Grid, context: ReadContext) -> Diagnosis:
    """Suggest the column that has most of the ids in the answers."""
    specs = ITEM_COLUMNS if table_name == "Items" else EXPERT_COLUMNS
    key, ids = next(iter(specs)), set[str]()
    header = find_likely_header(grid, specs, context)
    for other in context.study_grids:
        with suppress(InputError):
            table = read_table(ANSWERS, [other], ReadContext(context.mapping))
            ids |= set(map(normalise_word, set(table[key])))
    overlaps = {
        index: len(ids & {normalise_word(normalise_id(x)) for x in header.sample_column(index)})
        for index, label in enumerate(header.labels)
        if not is_blank(label)
    }
    suggestions = suggest_columns(header, [key])
    if any(overlaps.values()):
        suggestions = {header.get_text(max(overlaps, key=overlaps.__getitem__)): key}
    return Diagnosis(0, describe_missing_columns(header, table_name, [key], suggestions))


def _is_roster(names: tuple[str, ...], header: Header) -> bool:
    """Whether a header has one of `names`, above distinct ids; "id" or "name" needs the first."""
    key = next(iter(header.specs))
    index = header.columns[key][0]
    ids = header.sample_column(index)
    if "status" in header and names[0] == "include":
        statuses = set(map(normalise_word, header.sample_column(header.columns["status"][0])))
        names += ("status",) * bool(statuses & EXCLUDED_STATUSES)
    is_fallback = normalise_word(header.labels[index]) in ("id", "name", "code")
    return any(name in header for name in names[: 1 if is_fallback else None]) and len(
        set(ids)
    ) == len(ids)


ANSWERS = TableSpec(
    "Answers",
    ("Answer", "Assessment", "Assessments", "Expert answer", "Expert answers"),
    is_main=True,
    columns=ANSWER_COLUMNS,
    required=("expert", "item", _QUANTILES),
    layouts=(Layout("elicited quantities", _match_answers, _read_answers),),
    diagnose=_diagnose_answers,
    person_column="expert",
    subject_column="item",
)
ITEMS = TableSpec(
    "Items",
    ("Item", "Question", "Questions", "Realisation", "Realisations", "Seeds"),
    columns=ITEM_COLUMNS,
    required=("item",),
    layouts=(Layout("a list", match_items, extract_roster),),
    is_certain=partial(_is_roster, ("realisation", "scale", "include", "exclude", "branch_of")),
    diagnose=partial(_diagnose_roster, "Items"),
)
EXPERTS = TableSpec(
    "Experts",
    ("Expert",),
    columns=EXPERT_COLUMNS,
    required=("expert",),
    layouts=(Layout("a list", match_experts, extract_roster),),
    is_certain=partial(_is_roster, ("include", "exclude", "weight", "group")),
    diagnose=partial(_diagnose_roster, "Experts"),
)
TABLES = (ANSWERS, ITEMS, EXPERTS)
