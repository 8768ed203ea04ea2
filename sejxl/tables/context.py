"""The settings that govern reading, and the log of what was read as what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from sejxl.core.cache import memoise
from sejxl.core.errors import Problems
from sejxl.io.grid import Grid
from sejxl.tables.mapping import IGNORE, MappingPairs, to_mapping_key

_DECIMAL_COMMA = re.compile(r"-?(?:0,\d+|\d+,(?:\d\d?|\d{4,}))")


class LogEntry(NamedTuple):
    source: str  # the sheet, file or range
    subject: str  # "sheet Notes", "column Comments", "rows 1 to 3"
    is_used: bool
    rule: str  # what it was read as, or why it was left out


def _has_decimal_comma(grid: Grid) -> bool:
    def scan_cells() -> bool:
        cells = {cell for row in grid.rows for cell in row}
        return any(isinstance(cell, str) and _DECIMAL_COMMA.fullmatch(cell) for cell in cells)

    return memoise((_has_decimal_comma, grid), scan_cells)


@dataclass
class ReadContext:
    """The input settings for reading one table; it accumulates that table's log and warnings."""

    mapping: MappingPairs = ()
    decimal: str | None = None
    missing_values: tuple[float, ...] | Literal["none"] | None = None
    study_grids: Sequence[Grid] = ()
    log: list[LogEntry] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)

    @cached_property
    def _meanings(self) -> dict[str, str]:
        return {to_mapping_key(name): meaning for name, meaning in self.mapping}

    @cached_property
    def has_decimal_comma(self) -> bool:
        """Whether any table of the study has a text such as 2,5."""
        return any(map(_has_decimal_comma, self.study_grids))

    def get_meaning(self, name: object) -> str | None:
        """Return the meaning that the user gave to a sheet name, header or row label."""
        return self._meanings.get(to_mapping_key(name)) if self.mapping else None

    def is_ignored(self, name: object) -> bool:
        return self.get_meaning(name) == IGNORE

    def log_used(self, grid: Grid, subject: str, meaning: str) -> None:
        self.log.append(LogEntry(grid.name, subject, True, meaning))

    def log_unused(self, grid: Grid, subject: str, rule: str) -> None:
        self.log.append(LogEntry(grid.name, subject, False, rule))
