"""Locate the header of a table of marks, and classify its columns."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from sejxl.core.arrays import Ints
from sejxl.core.errors import Problems
from sejxl.io.cells import describe_cell_error, normalise_word, split_words, to_text
from sejxl.io.grid import Grid, is_blank
from sejxl.ranking.tables import headers
from sejxl.tables.context import ReadContext
from sejxl.tables.headers import ColumnSpecs, Header, find_header, iter_headers
from sejxl.tables.ids import Ids, read_ids
from sejxl.tables.model import Table
from sejxl.tables.numbers import is_number

AXES = ("stage", "proposal", "reviewer", "criterion")
# "4: good", "4 - Good", "4 (good)", "Good (4)" and "4/5".
_NUMBER = r"([-+−]?\d+(?:[.,]\d+)?)"
LABELLED_MARK = re.compile(
    rf"{_NUMBER}\s*(?:[:=]\s*[^\W\d].*|(?:[-–—]|\. |\()\s*[^\W\d]\D*)|[^\W\d]\D*\({_NUMBER}\)"
    rf"|{_NUMBER} ?(?:/|out of) ?(?P<maximum>\d+)",
    re.S,
)
_LETTER_GRADE = re.compile(r"[A-F][-+−]?", re.I)
_MAX_TITLE_DISTANCE = 5


@dataclass(frozen=True, eq=False)
class IndexedColumn(Sequence[Any]):
    """A column that repeats `cells`, so that its ids are read once for each cell."""

    cells: Sequence[object]
    indices: Ints

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, row: Any) -> Any:
        return self.cells[self.indices[row]]

    def __iter__(self) -> Iterator[object]:
        return map(self.cells.__getitem__, self.indices.tolist())


def unpivot_values(
    wide: Table,
    sources: Sequence[str],
    name: str,
    labels: Mapping[str, Sequence[object]],
    is_grid: bool,
) -> Table:
    """Stack the columns `sources` as the column `name`. `labels` gives ids for each of them."""
    cells = np.empty((len(wide), len(sources)), object, "F")
    for position, source in enumerate(sources):
        cells[:, position] = wide[source]
    is_kept = np.ones(cells.shape, bool)
    if is_grid:  # one blank in each row and column preserves the ids that have no value yet
        is_kept[1:, 1:] = np.not_equal(cells[1:, 1:], np.array(None))
    rows, positions = np.nonzero(is_kept)
    shared = {x: IndexedColumn(wide[x], rows) for x in wide.cells.keys() - set(sources)}
    ids = {axis: IndexedColumn(each, positions) for axis, each in labels.items()}

    def locate_cell(row: int, column: str) -> str:
        return wide.locate_cell(rows[row], column if column in shared else sources[positions[row]])

    extras = {} if is_grid else {x: IndexedColumn(y, rows) for x, y in wide.extras.items()}
    long = {**shared, **ids, name: cells[is_kept].tolist()}
    return replace(wide, cells=long, locate_cell=locate_cell, extras=extras, row_offsets=())


def read_axis(table: Table, axis: str, problems: Problems) -> Ids:
    column = table[axis]
    if not isinstance(column, IndexedColumn) or (ids := read_ids(column.cells)).errors:
        return table.read_ids(axis, problems)
    return replace(ids, codes=ids.codes[column.indices])


def find_id_header(grid: Grid, specs: ColumnSpecs, context: ReadContext) -> Header | None:
    """Return the first row that names proposals or reviewers, or a fuller one just below it."""
    candidates = iter_headers(grid, specs, context)
    for first in filter(_has_id_column, candidates):
        # A title can read "Project: Spring call".
        below = filter(_has_id_column, islice(candidates, _MAX_TITLE_DISTANCE))
        header = max(first, *below, first, key=lambda x: (len(x.columns), len(x.free_indices)))
        return _release_false_ids(header)
    return None


def _has_id_column(header: Header) -> bool:
    return "proposal" in header or "reviewer" in header


def _release_false_ids(header: Header) -> Header:
    """Release a survey's response ids, and the applicants' addresses beside a grid."""
    for name in ("proposal", "reviewer") if "proposal" in header and "reviewer" in header else ():
        if is_fallback(header, name) and has_distinct_ids(header, "proposal"):
            is_grid = name == "reviewer" and "mark" not in header
            if is_grid or (name == "proposal" and not has_distinct_ids(header, "reviewer")):
                return header.with_columns({}, drop=[name])
    return header


def is_fallback(header: Header, name: str) -> bool:
    """Whether the column `name` was matched by a generic header, such as "ID"."""
    label = normalise_word(header.labels[header.columns[name][0]])
    return label in map(normalise_word, header.specs[name].fallbacks)


def has_distinct_ids(header: Header, name: str) -> bool:
    """Whether the column has an id for each row, allowing for a few repeated ones."""
    others = [x for axis in ("criterion", "stage") for x in header.columns.get(axis, ())]
    rows = range(header.row + 1, min(header.row + 100, len(header.grid.rows)))
    ids = [
        tuple(
            to_text(header.grid.get_value(row, index)) for index in (*header.columns[name], *others)
        )
        for row in rows
        if len(list(islice(filter(None, header.grid.rows[row]), 2))) > 1
    ]
    ids = [key for key in ids if key[0] or not others]  # an id may be written once
    return len(set(ids)) > 0.7 * len(ids)


def get_matched_indices(header: Header, name: str) -> tuple[int, ...]:
    return header.rivals.get(name) or header.columns.get(name, ())


def rename_conflict_column(header: Header) -> Header:
    """In a row with several reviewers' marks, a column of conflicts lists names."""
    if "conflict" not in header:
        return header
    return header.with_columns({"conflicts": header.columns["conflict"][0]}, drop=["conflict"])


def is_numeric_mark(cell: object) -> bool:
    return is_number(cell) or (isinstance(cell, str) and bool(LABELLED_MARK.fullmatch(cell[:200])))


def is_mark_entry(cell: object) -> bool:
    """Whether a cell can only belong in a column of marks, or of other numbers."""
    is_word = isinstance(cell, str) and not describe_cell_error(cell)
    return is_numeric_mark(cell) or normalise_word(cell) in headers.CONFLICT_MARKS or not is_word


def is_mark_column(header: Header, index: int) -> bool:
    """Whether most of a column's first cells are numbers, letter grades or conflicts."""
    cells = header.sample_column(index)
    count = sum(
        is_numeric_mark(x) or normalise_word(x) == "coi" or bool(_LETTER_GRADE.fullmatch(str(x)))
        for x in cells
    )
    return 2 * count > len(cells)


def list_numeric_columns(header: Header) -> list[int]:
    """Return the unmatched columns that could hold marks, and those matched as the mark."""
    free = (
        index
        for index in header.free_indices[:500]
        if not split_words(header.labels[index]) & headers.METADATA_WORDS
    )
    return sorted(
        [*get_matched_indices(header, "mark"), *(x for x in free if is_mark_column(header, x))]
    )


def strip_mark_words(label: object) -> str:
    """Return what a header says besides that it holds marks: "before" for "Mark (before)"."""
    text = re.sub(
        rf"(?i)(?<![^\W_])(?:{'|'.join(headers.MARK_WORDS)})(?![^\W_])", " ", to_text(label)
    )
    return " ".join(re.sub(r"[()\[\]_:]", " ", text).split()).strip("- ")


def match_criteria(header: Header, context: ReadContext) -> dict[int, str]:
    """Return the columns that are headed by a name in the study's Criteria table."""
    names: dict[str, str] = {}
    for grid in (grid for grid in context.study_grids if grid.rows is not header.grid.rows):
        found = find_header(grid, headers.CRITERIA_COLUMNS, ["criterion"], context)
        if found and found.columns.keys() & {"weight", "threshold"}:
            cells = found.sample_column(found.columns["criterion"][0])
            names |= {normalise_word(cell): to_text(cell) for cell in cells}
    ids = {index for name in AXES for index in header.columns.get(name, ())}
    return {
        index: names[spelling]
        for index, label in enumerate(header.labels if names and "criterion" not in header else ())
        for spelling in _list_spellings(label)
        if spelling in names and index not in ids
    }


def _list_spellings(label: object) -> Iterable[str]:
    stem = to_text(label).split("(")[0]
    texts = strip_mark_words(stem), stem, strip_mark_words(label), label
    return filter(None, map(normalise_word, texts))


def fill_ids(table: Table, header: Header) -> Table:
    """Fill blank ids where a column writes each id once, within each run of the ids on its left."""
    names = sorted((x for x in AXES if x in table), key=lambda name: header.columns[name])
    outer: list[Sequence[object]] = []
    for name in (*names, *["panel"] * ("panel" in table)):
        cells = table[name]
        # Where the only column of ids names each row, a blank cannot repeat the row above.
        if names != [name] and not all(cells):
            ids = table.read_ids(name, Problems(), forward_fill=True)
            filled = [
                x if code < 0 else ids.names[code] for x, code in zip(cells, ids.codes, strict=True)
            ]
            if outer and name in names[:-1]:
                filled = _fill_nested(filled, outer)
            table = table.with_columns({name: filled})
        outer.append(table[name])
    return table


def _fill_nested(cells: list[object], outer: Sequence[Sequence[object]]) -> list[object]:
    keys = list(zip(*outer, strict=True))
    written = [pair for pair in zip(keys, cells, strict=True) if not is_blank(pair[1])]
    if len(set(written)) == len(written):
        for row in range(1, len(cells)):
            if is_blank(cells[row]) and keys[row] == keys[row - 1]:
                cells[row] = cells[row - 1]
    return cells
