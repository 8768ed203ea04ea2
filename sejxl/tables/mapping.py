"""The user's mapping from sheet names, headers and row labels to their meaning."""

import re
import unicodedata
from collections.abc import Mapping

from sejxl.io.cells import to_text

IGNORE = "ignore"
OWN_STUDY = "study"

MappingPairs = tuple[tuple[str, str], ...]

# A shell would interpret these, so suggested lines omit them and names match without them.
_SHELL_CHARACTERS = re.compile(r'["$`!\\]')


def to_mapping_key(name: object) -> str:
    return _format_name(unicodedata.normalize("NFKC", to_text(name))).casefold()


def describe_mapping(pairs: Mapping[object, str]) -> str:
    """Format the lines that add `pairs`, for the command line and for the Settings table."""
    entries = [(_format_name(to_text(name)), meaning) for name, meaning in pairs.items()]
    options = " ".join(f'--map "{name}={meaning}"' for name, meaning in entries)
    rows = "; ".join(f"map {name} | {meaning}" for name, meaning in entries)
    return f"{options} (in Settings: {rows})"


def describe_setting(name: str, value: object) -> str:
    """Format the line that sets `name`, for the command line and for the Settings table."""
    return f'--set "{name}={value}" (in Settings: {name} | {value})'


def _format_name(name: str) -> str:
    return " ".join(_SHELL_CHARACTERS.sub(" ", name).split())
