"""The layouts of Marks. A grid matches at most one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from sejxl.core.errors import InputError
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word, parse_boolean, split_words, to_text
from sejxl.io.grid import Grid, is_blank
from sejxl.ranking.tables import columns, headers
from sejxl.ranking.tables.grids import (
    GRID_LAYOUT,
    MARK_SLOT,
    list_grid_columns,
    match_blank_corner,
    read_grid,
)
from sejxl.tables.context import ReadContext
from sejxl.tables.extraction import extract_table
from sejxl.tables.headers import Header, describe_rivals
from sejxl.tables.ids import normalise_id
from sejxl.tables.layout import (
    Layout,
    describe_missing_columns,
    suggest_columns,
)
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.model import Table, unpivot_table

_LIST, _PAIRS, _GRID, _ANONYMOUS = (
    "a row for each review",
    "pairs of reviewer and mark",
    GRID_LAYOUT,
    "anonymous marks",
)
_MARK_WORDS = set(headers.MARK_WORDS)
_REVIEWER_STEMS = {
    normalise_word(x + y) for x in headers.REVIEWER_NOUNS for y in ("", "name", "id")
}
_MAX_GRADE_LENGTH = 25


def _detect_layout(grid: Grid, context: ReadContext) -> tuple[str, Header | None]:
    header = columns.find_id_header(grid, headers.MARK_COLUMNS, context)
    if header is None:
        return _GRID, match_blank_corner(grid, headers.MARK_COLUMNS, context)
    if "proposal" in header:
        if "anonymous_mark" in header:
            return _ANONYMOUS, header
        if match_pairs(header):
            return _PAIRS, header
        if "reviewer" in header or columns.match_criteria(header, context):
            return _LIST, header
    marks = list_mark_columns(header)
    is_grid = not marks or "mark" in header.rivals or len(columns.list_numeric_columns(header)) > 2
    is_grid |= sum(bool(MARK_SLOT.fullmatch(normalise_word(header.labels[x]))) for x in marks) > 1
    side = "proposal" if "proposal" in header else "reviewer"
    if is_grid and columns.has_distinct_ids(header, side) and list_grid_columns(header):
        return _GRID, header
    # One reviewer's sheet, whose name supplies the reviewer.
    return _LIST, header if side == "proposal" and marks else None


def is_certainly_marks(header: Header) -> bool:
    """Whether a sheet that is not called Marks, and matches a layout, holds marks."""
    numeric = columns.list_numeric_columns(header)
    if "proposal" in header and "reviewer" in header:
        return bool(numeric or list_mark_columns(header))
    side = "proposal" if "proposal" in header else "reviewer"
    words = split_words(header.labels[header.columns[side][0]])
    # These also head the tables of other kinds of study.
    if not words or columns.is_fallback(header, side) or words & {"expert", "experts", "assessor"}:
        return False
    if side == "proposal" and ("anonymous_mark" in header or list_mark_columns(header)):
        return True
    label_words = [split_words(header.labels[index]) for index in numeric]
    if side == "reviewer" and any("reviews" in words for words in label_words):
        return False  # min_reviews and max_reviews
    return sum(not words & headers.ATTRIBUTE_WORDS for words in label_words) > 1


def list_mark_columns(header: Header) -> list[int]:
    """Return the columns whose header and contents say that they hold marks."""
    matched = columns.get_matched_indices(header, "mark")
    if matched and normalise_word(to_text(header.labels[matched[0]]).split("(")[0]) == "mark":
        siblings = [x for x in header.free_indices if _get_stage(header.labels[x])]
        return [*matched, *(siblings if _get_stage(header.labels[matched[0]]) else ())]
    named = [
        index
        for index in sorted([*matched, *header.free_indices])
        if (words := split_words(header.labels[index])) & {*_MARK_WORDS, "overall"}
        and not words & headers.METADATA_WORDS
    ]
    numeric = [index for index in named if columns.is_mark_column(header, index)]
    # Words such as "Excellent" can be grades.
    return [
        index
        for index in named
        if index in numeric
        or (
            (index in matched or not numeric)
            and all(len(to_text(x)) <= _MAX_GRADE_LENGTH for x in header.sample_column(index))
        )
    ]


def _get_stage(label: object) -> str:
    """Return the stage that a header such as "Mark (before)" or "Score round 2" names."""
    qualifier = columns.strip_mark_words(label)
    is_stage = split_words(qualifier) & {*headers.STAGE_ORDER, "round", "stage", "phase"}
    return qualifier if is_stage else ""


def _read_list(header: Header, context: ReadContext) -> Table:
    """Read one mark in each row, or one for each criterion or stage."""
    header = _match_conflict_column(header)
    if criteria := columns.match_criteria(header, context):
        blocks = {index: {"criterion": name} for index, name in criteria.items()}
        for index in criteria if len(set(criteria.values())) < len(criteria) else ():
            blocks[index]["stage"] = to_text(header.labels[index]).partition("(")[2].strip(") ")
        if unused := [x for x in columns.list_numeric_columns(header) if x not in criteria]:
            names = format_list(format_cell(header.get_text(index)) for index in unused)
            message = f"these columns are not read as marks, since Criteria lacks them: {names}."
            context.problems.add_warning(header.locate_column(unused[0]), message)
        return _unpivot_marks(header, blocks, context)
    numeric, marks = columns.list_numeric_columns(header), list_mark_columns(header)
    stages = {x: {"stage": y} for x in numeric if (y := _get_stage(header.labels[x]))}
    if len(stages) > 1 and "stage" not in header and set(marks) <= stages.keys():
        return _unpivot_marks(header, stages, context)
    if len(marks) == 1 and len(numeric) > 1 and _is_proposal_summary(header, marks[0]):
        raise InputError([describe_rivals(header, "mark", sorted(numeric, key=marks.__contains__))])
    header = header.with_columns({"mark": _choose_mark_column(header, marks, numeric)})
    return columns.fill_ids(extract_table(header, context, ["proposal", "reviewer"]), header)


def _is_proposal_summary(header: Header, index: int) -> bool:
    """Whether a column such as "Average score" repeats one number in all rows of each proposal."""
    proposals, cells = (
        header.sample_column(header.columns["proposal"][0]),
        header.sample_column(index),
    )
    is_constant = len(set(zip(proposals, cells, strict=False))) == len(set(proposals)) < len(cells)
    return is_constant and bool(split_words(header.labels[index]) & headers.VERDICT_WORDS)


def _choose_mark_column(header: Header, marks: Sequence[int], numeric: Sequence[int]) -> int:
    qualifiers = {
        index: {x for x in split_words(header.labels[index]) - _MARK_WORDS if x.isalpha()}
        - {"out", "of", "to", "max"}
        for index in marks
    }
    verdicts = [x for x, words in qualifiers.items() if not words or words & headers.VERDICT_WORDS]
    # Beside the overall mark, "Impact score" is a criterion without a weight.
    if len(verdicts) == 1 and (len(marks) == 1 or "overall" in qualifiers[verdicts[0]]):
        return verdicts[0]
    candidates = sorted({*marks, *(() if verdicts else numeric)})
    if len(candidates) == 1 and marks:
        return marks[0]
    if len(candidates) < 2:
        suggestions = suggest_columns(header, ["mark"])
        raise InputError([describe_missing_columns(header, "Marks", ["mark"], suggestions)])
    problem = describe_rivals(header, "mark", candidates)
    advice = " If they are criteria, add a Criteria table with their weights." * (len(verdicts) < 2)
    raise InputError([replace(problem, text=problem.text + advice)])


def _match_conflict_column(header: Header) -> Header:
    """Match a question such as "Do you have a conflict of interest?" that has yes and no."""
    for index in header.free_indices:
        words, text = split_words(header.labels[index]), header.get_text(index)
        cells = header.sample_column(index) if words & headers.CONFLICT_WORDS else []
        if not any(parse_boolean(cell) is not None for cell in cells):
            continue
        if words & headers.NEGATION_WORDS or "conflict" in header:
            yes, no, unused = (
                describe_mapping({text: x}) for x in ("conflict", "no_conflict", IGNORE)
            )
            raise InputError.from_location(
                header.locate_column(index),
                f"the column {format_cell(text)} is ambiguous. If yes declares a conflict of "
                f"interest, add {yes}; if it denies one, {no}; otherwise {unused}.",
            )
        header = header.with_columns({"conflict": index})
    return header


def _unpivot_marks(
    header: Header, blocks: Mapping[int, Mapping[str, str]], context: ReadContext
) -> Table:
    """Read a column of marks for each of `blocks`, which gives its criterion or stage."""
    displaced = [name for name, indices in header.columns.items() if indices[0] in blocks]
    header = header.with_columns({f"column {x}": x for x in blocks}, drop=["mark", *displaced])
    table = columns.fill_ids(extract_table(header, context, ["proposal", "reviewer"]), header)
    labels = {axis: [x[axis] for x in blocks.values()] for axis in next(iter(blocks.values()))}
    return columns.unpivot_values(table, [f"column {x}" for x in blocks], "mark", labels, False)


def match_pairs(header: Header) -> list[tuple[int, int]]:
    """Return the columns of Reviewer 1 and Mark 1, Reviewer 2 and Mark 2, and so on."""
    labels = [x if isinstance(x, str) else "" for x in header.labels]
    stems = [normalise_word(re.sub(r"\d|\b[A-Z]\b|\(.*\)", "", label)) for label in labels]
    reviewers = [index for index, stem in enumerate(stems) if stem in _REVIEWER_STEMS]
    marks = [x for x, stem in enumerate(stems) if stem.removeprefix("reviewer") in _MARK_WORDS]
    if len(marks) > len(reviewers):  # a last column "Score" summarises the others
        marks = [index for index in marks if normalise_word(labels[index]) != stems[index]]
    if not 1 < len(reviewers) == len(marks) or len({stems[x] for x in reviewers}) > 1:
        return []
    reviewers, marks = (
        sorted(indices, key=lambda x: re.findall(r"\d+|\b[A-Z]\b", labels[x])[:1])
        for indices in (reviewers, marks)
    )
    return list(zip(reviewers, marks, strict=True))


def _read_pairs(header: Header, context: ReadContext) -> Table:
    pairs = match_pairs(header)
    names = {f"column {index}": index for pair in pairs for index in pair}
    header = columns.rename_conflict_column(header).with_columns(names, drop=["reviewer", "mark"])
    table = columns.fill_ids(extract_table(header, context), header)
    blocks = [{"reviewer": f"column {x}", "mark": f"column {y}"} for x, y in pairs]
    return unpivot_table(table, [*headers.MARK_COLUMNS, "conflicts"], [({}, x) for x in blocks])


def _read_anonymous(header: Header, context: ReadContext) -> Table:
    """Give each mark a reviewer of its own, so that no bias is attributed to anybody."""
    indices = columns.get_matched_indices(header, "anonymous_mark")
    blocks = {index: {"reviewer": to_text(header.get_text(index))} for index in indices}
    table = _unpivot_marks(header.with_columns({}, drop=["reviewer"]), blocks, context)
    table = table.select_rows([row for row, x in enumerate(table["mark"]) if not is_blank(x)])
    names = [
        f"{normalise_id(x)}-{y}" for x, y in zip(table["proposal"], table["reviewer"], strict=True)
    ]
    counts: Counter[str] = Counter()
    for row in sorted(range(len(table)), key=lambda row: to_text(table["mark"][row])):
        counts[name := names[row]] += 1
        names[row] += f"-{counts[name]}" * (counts[name] > 1)
    return table.with_columns({"reviewer": names})


def _match_layout(name: str, grid: Grid, context: ReadContext) -> Header | None:
    detected, header = _detect_layout(grid, context)
    return header if detected == name else None


MARK_LAYOUTS = tuple(
    Layout(name, partial(_match_layout, name), read)
    for name, read in (
        (_LIST, _read_list),
        (_PAIRS, _read_pairs),
        (_GRID, read_grid),
        (_ANONYMOUS, _read_anonymous),
    )
)
