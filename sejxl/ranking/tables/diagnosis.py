"""Explain why a sheet matches no layout of Marks, and propose the mapping that it needs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sejxl.core.errors import Problem
from sejxl.io.cells import format_cell, split_words, to_text
from sejxl.io.grid import Grid
from sejxl.ranking.tables import columns, headers
from sejxl.ranking.tables.grids import find_two_row_header, parse_form_rows
from sejxl.ranking.tables.layouts import list_mark_columns, match_pairs
from sejxl.tables.context import ReadContext
from sejxl.tables.headers import Header
from sejxl.tables.layout import (
    Diagnosis,
    describe_missing_columns,
    find_likely_header,
    suggest_columns,
)
from sejxl.tables.mapping import describe_mapping
from sejxl.tables.numbers import is_number


def diagnose_marks(grid: Grid, context: ReadContext) -> Diagnosis:
    id_header = columns.find_id_header(grid, headers.MARK_COLUMNS, context)
    header = id_header or find_likely_header(grid, headers.MARK_COLUMNS, context)
    if "proposal" in header and not header.sample_column(header.columns["proposal"][0]):
        return Diagnosis(1, Problem("error", grid.name, "there are no marks yet."))
    if match_pairs(header):
        index = max(header.free_indices, key=lambda index: len(set(header.sample_column(index))))
        return _diagnose_header(2, header, ["proposal"], {header.get_text(index): "proposal"})
    if "reviewer" not in header and (problem := _find_packed_marks(header)):
        return Diagnosis(2, problem)
    if diagnosis := _diagnose_wide_header(header):
        return diagnosis
    marks, free = list_mark_columns(header), header.free_indices
    missing = [name for name in ("proposal", "reviewer") if name not in header] + ["mark"] * (
        not marks
    )
    score = 3 - len(missing) - 0.5 * ("proposal" in missing) + ("mark" in header)
    if len(missing) == 3 and free and not is_number(header.labels[free[0]]):
        numeric = columns.list_numeric_columns(header)
        if diagnosis := _diagnose_corner(header, numeric):
            return diagnosis
        if len(free) == 3 and numeric == free[2:]:
            score = 0.25  # two columns of ids and one of numbers, in any language
    header = header.with_columns(
        {f"column {x}": x for x in marks}, drop=["title"] * ("proposal" in missing)
    )
    advice = ""
    if missing == ["reviewer"] and len(marks) == 1:
        line = describe_mapping({header.get_text(marks[0]): "anonymous_mark"})
        advice = f" If the marks are anonymous, add {line}."
    return _diagnose_header(score, header, missing, _suggest_ids(header, missing), advice)


def _diagnose_header(
    score: float,
    header: Header,
    missing: Sequence[str],
    mapping: Mapping[object, str],
    advice: str = "",
) -> Diagnosis:
    problem = describe_missing_columns(header, "Marks", missing, mapping)
    return Diagnosis(score, replace(problem, text=problem.text + advice))


def _diagnose_wide_header(header: Header) -> Diagnosis | None:
    """Diagnose a form's rating grid, and criteria that repeat under each reviewer's name."""
    numeric = columns.list_numeric_columns(header)
    texts = [header.get_text(index) for index in numeric]
    if problem := find_two_row_header(header, numeric):
        return Diagnosis(3, problem)
    if "reviewer" in header and "proposal" not in header and parse_form_rows(texts):
        mapping = {header.get_text(header.columns["reviewer"][0]): "reviewer"}
        return _diagnose_header(2, header, ["reviewer"], mapping)
    return None


def _diagnose_corner(header: Header, numeric: Sequence[int]) -> Diagnosis | None:
    """Diagnose a grid whose first column has a blank or unknown header."""
    corner = header.free_indices[0]
    if corner in numeric and corner > 0:
        message = 'the corner of this grid is blank. Type "proposal" or "reviewer", for its rows.'
        return Diagnosis(0.25, Problem("error", header.locate_column(corner - 1), message))
    text, sided = header.get_text(corner), header.with_columns({"proposal": corner})
    if len({*numeric} - {corner}) < 2 or not columns.has_distinct_ids(sided, "proposal"):
        return None
    advice = f" If its rows are reviewers, add {describe_mapping({text: 'reviewer'})}."
    # "Judge 1" is a person, although it looks like a numbered quantile.
    nouns = {*headers.REVIEWER_NOUNS} - {"expert"}
    score = 2.5 if all(split_words(header.labels[x]) & nouns for x in numeric[-2:]) else 0.25
    return _diagnose_header(score, header, ["proposal"], {text: "proposal"}, advice)


def _find_packed_marks(header: Header) -> Problem | None:
    for index in (*columns.get_matched_indices(header, "mark"), *header.free_indices):
        cells = [re.split(r"[,;/|] |[;|]| +", to_text(x)) for x in header.sample_column(index)]
        if any(len(x) > 1 for x in cells) and all(is_number(y) for x in cells for y in x):
            return Problem(
                "error",
                header.locate_column(index),
                f"the column {format_cell(header.get_text(index))} has several marks in one cell, "
                "and no reviewers. Marks needs a row for each mark, with proposal, reviewer and "
                "mark; or a column for each reviewer.",
            )
    return None


def _suggest_ids(header: Header, missing: Sequence[str]) -> dict[object, str]:
    """Propose the columns whose headers mention the missing ids, and whose ids recur."""
    stems = {
        "proposal": (*headers.PROPOSAL_NOUNS, "title"),
        "reviewer": ("rev", *headers.REVIEWER_NOUNS[1:], "user", "member", "name", "email"),
    }
    suggestions: dict[object, str] = {}
    for name in missing:
        samples = {index: header.sample_column(index) for index in header.free_indices}
        recurring = [index for index, cells in samples.items() if 1 < len(set(cells)) < len(cells)]
        words = {index: split_words(header.labels[index]) for index in recurring}
        mentions = (
            [x for x in recurring if any(word.startswith(stem) for word in words[x])]
            for stem in stems.get(name, ())
        )
        indices = next(filter(None, mentions), [])
        parts = [x for x in indices if words[x] & {"first", "last", "fname", "lname", "surname"}]
        parts.sort(key=lambda index: not words[index] & {"first", "fname"})
        suggestions |= {header.get_text(index): name for index in parts or indices[:1]}
        header = header.with_columns({f"column {x}": x for x in parts or indices[:1]})
    return suggestions | suggest_columns(
        header, [x for x in missing if x not in suggestions.values()]
    )
