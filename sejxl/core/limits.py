"""Size limits that hold for every kind of study. docs/limits.md lists them."""

from sejxl.core.errors import LimitError

SHEET_CELLS = 30_000_000
UNPACKED_BYTES = 1_000_000_000
TEXT_BYTES = 200_000_000
RESULT_CELLS = 10_000_000


def check_limit(limit: int, count: int, subject: str, advice: str = "") -> None:
    if count > limit:
        message = f"{count:,} {subject} is more than the limit of {limit:,}. {advice}"
        raise LimitError(message.strip())
