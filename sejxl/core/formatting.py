"""Format lists and counts for messages."""

from collections.abc import Iterable


def format_list(values: Iterable[object], max_count: int = 8, conjunction: str = "and") -> str:
    """Join values as "A, B and C", or as "A, B and 7 more" beyond `max_count`."""
    words = [str(value) for value in values]
    if len(words) > max_count:
        words[max_count - 1 :] = [f"{len(words) - max_count + 1:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def format_count(count: int, noun: str) -> str:
    """Format a count with its noun: "1 seed", "1,200 seeds"."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
