"""Word, order and number a study's items, as its forms and feedback show them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain, groupby, pairwise

from sejxl.classical.tables.items import Item
from sejxl.classical.tables.reader import read_items
from sejxl.core.errors import InputError, Problems
from sejxl.io.cells import is_percent_unit, to_text
from sejxl.study.export import StudyExport
from sejxl.study.model import Study

# The column of Items in which collect records the number that the forms showed.
FORM_NUMBER = "form_number"

_CONTINUATION = re.compile(
    r"^(?:\W*(?:\.\.|…)|(?:and|or|but|if|given|now|then|what about|how about)\b)"
    r"|\b(?:same|previous|preceding|above question|question above|these|those|instead|again)\b"
    r"|\b(?:of|for|in) (?:that|this|them)\b",
    re.IGNORECASE,
)
_MAX_UNIT_RUN = 5


@dataclass(frozen=True)
class Question:
    item: Item
    key: str  # the number, or with `as_listed` the id
    wording: str  # unique within the study, so that it identifies the item


def list_questions(study: Study, export: StudyExport, *, as_listed: bool = False) -> list[Question]:
    """List the included items in the forms' order. Numbers are the same in every round."""
    items = read_items(study)
    if not items:
        raise InputError.from_location("Items", "there are no questions yet. List them here.")
    problems = Problems()
    for item in (x for x in items if is_percent_unit(x.unit) and x.upper == 1):
        problems.add_error(
            f"Item {item.id}",
            "the unit is per cent and max is 1, which is how a spreadsheet stores a typed 100%. "
            "Format the item's numbers as General, and type 100 for 100%.",
        )
    problems.raise_errors()
    texts = {item.id: item.question or item.label for item in items}
    counts = Counter(map(normalise_wording, texts.values()))
    wordings = {
        name: name
        if not text
        else text
        if counts[normalise_wording(text)] == 1
        else f"{name}: {text}"
        for name, text in texts.items()
    }
    if as_listed:
        return [Question(item, item.id, wordings[item.id]) for item in items]
    items = _order_items(items, wordings)
    records = export.tables["Items"].to_records()
    recorded = {to_text(x["item"]).casefold(): to_text(x.get(FORM_NUMBER)) for x in records}
    unused = filter(lambda x: x not in recorded.values(), map(str, range(1, 2 * len(records) + 1)))
    keys = [recorded.get(item.id.casefold()) or next(unused) for item in items]
    questions = [Question(x, key, wordings[x.id]) for x, key in zip(items, keys, strict=True)]
    if all(key.isdecimal() for key in keys):
        questions.sort(key=lambda question: int(question.key))
    return questions


def normalise_wording(text: object) -> str:
    return " ".join(to_text(text).casefold().split()).rstrip("?. ")


def has_two_blocks(items: Sequence[Item]) -> bool:
    """Return whether all seeds precede all targets, or the reverse."""
    return sum(first.is_seed != second.is_seed for first, second in pairwise(items)) == 1


def list_mentioned_items(item: Item, items: Sequence[Item]) -> list[Item]:
    """List the other items whose ids, such as T2, occur in an item's text."""
    words = set(re.findall(r"[^\W\d]+\d\w*", f"{item.question} {item.background}")) - {item.id}
    return [other for other in items if other.id in words] if words else []


def _order_items(items: Sequence[Item], wordings: dict[str, str]) -> list[Item]:
    """Keep each section together and in order, and mix the seeds and targets outside sections."""
    sections: dict[str, list[Item]] = {}
    for item in items:
        sections.setdefault(item.section.casefold(), []).append(item)
    if has_two_blocks(unsectioned := sections.get("", [])):
        # The hash depends on the wording alone, so the order does not identify the seeds.
        groups = sorted(
            _group_linked_items(unsectioned),
            key=lambda group: sha256(normalise_wording(wordings[group[0].id]).encode()).digest(),
        )
        sections[""] = list(chain.from_iterable(groups))
    return list(chain.from_iterable(sections.values()))


def _group_linked_items(items: Sequence[Item]) -> list[list[Item]]:
    """Split the list wherever nothing suggests a link. A false link costs only some mixing."""
    indices = {item.id: index for index, item in enumerate(items)}
    branch_starts: dict[str, int] = {}
    links = []
    for index, item in enumerate(items):
        links += [(index, indices[other.id]) for other in list_mentioned_items(item, items)]
        if item.branch:
            links.append((index, branch_starts.setdefault(item.branch[0].casefold(), index)))
        if index and (_CONTINUATION.search(item.question) or item.question[:1].islower()):
            links.append((index - 1, index))
    # In any language, a short run of one unit among other units is often one linked set.
    type_counts = Counter(item.is_seed for item in items)
    for (unit, is_seed), members in groupby(items, lambda item: (item.unit, item.is_seed)):
        run = [indices[item.id] for item in members]
        if unit and len(run) <= min(_MAX_UNIT_RUN, type_counts[is_seed] - 1):
            links.append((run[0], run[-1]))
    joined = {index for link in links for index in range(min(link) + 1, max(link) + 1)}
    starts = [index for index in range(len(items)) if index not in joined]
    return [list(items[start:end]) for start, end in pairwise([*starts, len(items)])]
