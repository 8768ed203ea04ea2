"""Read the table that gives each study of a run its field."""

from pathlib import Path

from sejxl.core.errors import FileError
from sejxl.io.cells import normalise_word, to_text
from sejxl.io.sheets import open_sheets
from sejxl.tables.ids import normalise_id

_HEADERS = (("study", "studyname", "name", "file"), ("field", "domain", "group"))


def read_fields(path: Path) -> dict[str, str]:
    """Return the field of each study, by its case-folded name."""
    with open_sheets(path) as sheets:
        grids = [load() for load in sheets.load.values()]
    for grid in grids:
        for header_row, cells in enumerate(grid.rows):
            words = [normalise_word(cell) for cell in cells]
            indices = [
                next((words.index(x) for x in names if x in words), -1) for names in _HEADERS
            ]
            if -1 not in indices:
                rows = range(header_row + 1, len(grid.rows))
                pairs = ([grid.get_value(row, index) for index in indices] for row in rows)
                return {normalise_id(x).casefold(): to_text(y) for x, y in pairs if to_text(y)}
    raise FileError(f'{path} has no table with the columns "study" and "field".')
