"""An elicitation as other programs take it: one block of experts by items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from sejxl.classical.numerics.panel import Panel
from sejxl.core.errors import Problems
from sejxl.core.formatting import format_list


@dataclass(frozen=True)
class Exchange:
    """The included experts' answers as given, and the words that go with them."""

    panel: Panel
    order: Sequence[int]  # the panel's items as the analyst listed them
    names: Sequence[str]  # by expert
    questions: Sequence[str]  # by item
    units: Sequence[str]
    overshoot: float | None  # None for the usual one


def adjust_ids(
    ids: Sequence[str], fit: Callable[[str, str], str], rule: str, problems: Problems
) -> list[str]:
    """Ids that keep a format's `rule` and stay distinct. `fit` takes an id and an ending for it."""
    reserved = {name.casefold() for name in ids if fit(name, "") == name}
    adjusted, changes = [], []
    for name in ids:
        adjusted_id = fit(name, "")
        if adjusted_id != name:
            numbers = count(2)
            while adjusted_id.casefold() in reserved:
                adjusted_id = fit(name, f"~{next(numbers)}")
            reserved.add(adjusted_id.casefold())
            changes.append(f'"{name}" became "{adjusted_id}"')
        adjusted.append(adjusted_id)
    if changes:
        problems.add_warning("", f"{rule}, so {format_list(changes, len(changes))}.")
    return adjusted


def adjust_texts(
    exchange: Exchange,
    texts: Sequence[str],
    fit: Callable[[str], str],
    rule: str,
    problems: Problems,
) -> list[str]:
    """A text for each item, on one line and within a format's `rule`."""
    lines = [" ".join(text.split()) for text in texts]
    adjusted = [fit(line) for line in lines]
    if changed := [
        exchange.panel.items[index] for index in exchange.order if adjusted[index] != lines[index]
    ]:
        problems.add_warning("", f"{rule}, so the text was changed for {format_list(changed)}.")
    return adjusted
