"""Match the name of a sheet or a file with a table."""

import re

from sejxl.io.cells import normalise_word
from sejxl.study.registry import get_tables

# Apple's Numbers exports each table as a sheet called "Sheet - Table 1".
_NUMBERS_SUFFIX = re.compile(r" - \w+ 1(?:-1)?$")


def match_table_name(name: str) -> str | None:
    """Return the table that a sheet or a file of this name stands for."""
    word = normalise_word(_NUMBERS_SUFFIX.sub("", name))
    for table in get_tables().values():
        if any(word == normalise_word(other) for other in (table.name, *table.synonyms)):
            return table.name
    return None
