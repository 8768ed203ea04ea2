"""Interpret single cell values: errors, text and booleans."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

# The placeholder for a formula that has no stored value.
UNCALCULATED = "#UNCALCULATED!"

_ERROR = re.compile(r"#[A-Z][A-Z/0_]+[!?]|#N/A|#GETTING_DATA|#SEJ .*|Err:\d{3}", re.DOTALL)
_LABEL = re.compile(r".*:|sources?|notes?|authors?|\w+ by", re.IGNORECASE)
_TRUE_WORDS = {"yes", "y", "true", "1", "x", "on", "include", "included", "✓", "✔"}
_FALSE_WORDS = {"no", "n", "false", "0", "off", "exclude", "excluded"}


def describe_cell_error(value: object) -> str | None:
    """The error message for a spreadsheet error value; None for any other value."""
    if not isinstance(value, str) or not _ERROR.fullmatch(value):
        return None
    if value == UNCALCULATED:
        return (
            "this formula has no stored value. Open the workbook in Excel or LibreOffice, "
            "let it calculate and save it."
        )
    return f"the cell shows the error {value[:40]}. Correct it, or clear it if there is no value."


def to_text(value: object) -> str:
    """A cell as trimmed text, with 1.0 written as 1."""
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value).strip()


def normalise_word(value: object) -> str:
    """A comparison key: no case, spaces or punctuation, and -ise for -ize."""
    return _normalise_text(value if isinstance(value, str) else to_text(value))


@lru_cache(maxsize=1024)
def _normalise_text(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"[\W_]+", "", folded).replace("iz", "is")


def split_words(heading: object) -> set[str]:
    return {normalise_word(part) for part in re.split(r"[\W_]+", to_text(heading))} - {""}


def is_label(value: object) -> bool:
    """Whether a cell introduces a note, as "Source:" and "Checked by" do."""
    return isinstance(value, str) and bool(_LABEL.fullmatch(value.strip()))


def is_percent_unit(unit: str) -> bool:
    return "%" in unit or "percent" in unit.casefold().replace(" ", "")


def parse_boolean(value: object) -> bool | None:
    """Parse yes/no, true/false, 1/0 and their synonyms; None for any other value."""
    text = to_text(value).casefold().removesuffix(".0")
    return True if text in _TRUE_WORDS else False if text in _FALSE_WORDS else None


def format_cell(value: object) -> str:
    """Format a cell for a message: quoted if text, and at most 40 characters."""
    text = " ".join(to_text(value).split())
    truncated = text if len(text) <= 40 else f"{text[:37]}..."
    return f'"{truncated}"' if isinstance(value, str) else truncated


def suggest_name(unknown_name: str, known_names: Iterable[str]) -> str:
    """A sentence that suggests the closest of `known_names`, to append to a message."""
    names_by_key = {name.casefold(): name for name in known_names}
    matches = get_close_matches(unknown_name.casefold(), names_by_key, n=1)
    return f' Did you mean "{names_by_key[matches[0]]}"?' if matches else ""
