"""Validate a table that lists each id once."""

from dataclasses import dataclass

import numpy as np

from sejxl.core.arrays import Ints
from sejxl.core.errors import Problems
from sejxl.tables.ids import Ids
from sejxl.tables.model import Table


@dataclass(frozen=True)
class Roster:
    table: Table
    ids: Ids
    rows: Ints  # the row of each id


def read_roster(table: Table | None, key: str, problems: Problems) -> Roster | None:
    """Return None where the table is absent or has no ids."""
    if table is None:
        return None
    ids = table.read_ids(key, problems)
    rows = np.full(len(ids.names), -1)
    for row, code in enumerate(ids.codes.tolist()):
        if code < 0:
            if row not in ids.errors:
                problems.add_error(table.locate_cell(row, key), f"this row has no {key}.")
        elif rows[code] >= 0:
            first = table.locate_cell(int(rows[code]), key)
            problems.add_error(
                table.locate_cell(row, key), f"{key} {ids.names[code]} is also in {first}."
            )
        else:
            rows[code] = row
    return Roster(table, ids, rows) if ids.names else None
