"""Redact people's ids, names and e-mail addresses from text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from sejxl.io.cells import format_cell
from sejxl.tables.ids import normalise_id

PLACEHOLDER = "[name]"

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
# A token is a run of digits, one character of a script without spaces, or a run of letters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"\d+|[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f])+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ROLES = ("expert", "reviewer", "assessor", "referee", "participant", "respondent", "evaluator")
_STOP_WORDS = {
    *_ROLES,
    *("prof", "professor", "doctor", "mrs", "miss", "sir", "dame", "phd", "msc", "ing"),
    *("van", "von", "der", "den", "del", "della", "dos", "the", "and", "for", "exp"),
}
_MAX_NAME_TOKENS = 12


def describe_redaction(original: str, redacted: str) -> str:
    return (
        f"a name was removed from {format_cell(original)}, which now reads {format_cell(redacted)}."
    )


class Redactor:
    """Matches names whatever their case or accents.

    An id as short as A or 12 matches only after a role such as "expert". With `keep_lower_case`,
    a lower-case word does not match a capitalised name: "storm" stays for a person called Storm.
    `descriptions`, such as affiliations, match as a whole and by their words, but never by a word
    that is in lower case in the text: "Sea Level Institute" does not redact "sea level".
    """

    def __init__(
        self,
        people: Iterable[object],
        descriptions: Iterable[str] = (),
        *,
        keep_lower_case: bool = False,
    ) -> None:
        names = list(filter(None, map(normalise_id, people)))
        self._keep_lower_case = keep_lower_case
        self._exact_words = {word for name in names for word in re.findall(r"\w+", name)}
        self._max_word_counts: dict[str, int] = {}  # by spelling without spaces
        self._two_letter_names: set[str] = set()  # case-sensitive: Li is a name, li is not
        self._cache: dict[str, str] = {}
        for name in names:
            self._add_name(name)
        self._name_keys = set(self._max_word_counts)
        for description in dict.fromkeys(descriptions):
            self._add_name(description)

    def _add_name(self, name: str) -> None:
        key, word_count = _compute_key(name), len(re.findall(r"[^\W_]+", name))
        for role in _ROLES:
            self._add_key(role + key, word_count + 1)
        self._add_key(key, word_count)
        for word in re.findall(r"[^\W\d_]+", name.partition("@")[0]):
            if not any(map(str.isdigit, name)) or len(word) > 4:
                for part in (word, *_CAMEL_CASE_BOUNDARY.split(word)):
                    self._add_key(_compute_key(part), 1)
                if len(word) == 2 and word not in ("Dr", "Mr", "Ms") and not word.islower():
                    self._two_letter_names.add(word)

    def _add_key(self, key: str, word_count: int) -> None:
        is_long_enough = len(key) > 2 or (len(key) == 2 and not key.isascii())
        if is_long_enough and not key.isdigit() and key not in _STOP_WORDS:
            self._max_word_counts[key] = max(word_count, self._max_word_counts.get(key, 0))

    def redact_text(self, text: str) -> str:
        if text not in self._cache:
            redacted = _EMAIL.sub(PLACEHOLDER, text)
            for start, end in reversed(list(self._find_names(redacted))):
                match = redacted[start:end]
                is_word = match.isalpha() and match.islower() and match not in self._exact_words
                is_name = not self._keep_lower_case and _compute_key(match) in self._name_keys
                if is_name or not is_word:
                    redacted = redacted[:start] + PLACEHOLDER + redacted[end:]
            self._cache[text] = redacted
        return self._cache[text]

    @property
    def changes(self) -> dict[str, str]:
        return {text: redacted for text, redacted in self._cache.items() if redacted != text}

    def _find_names(self, text: str) -> Iterator[tuple[int, int]]:
        tokens, first = list(_iter_tokens(text)), 0
        while first < len(tokens):
            key, word_count, last = "", 1, None
            for index in range(first, min(first + _MAX_NAME_TOKENS, len(tokens))):
                key += tokens[index][2]
                word_count += index > first and tokens[index][0] > tokens[index - 1][1]
                if word_count <= self._max_word_counts.get(key, 0):
                    last = index
            if last is None and text[slice(*tokens[first][:2])] in self._two_letter_names:
                last = first
            if last is not None:
                yield tokens[first][0], tokens[last][1]
            first = (first if last is None else last) + 1


def _iter_tokens(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each token's start, end and spelling without case or accents."""
    for match in _TOKEN.finditer(text):
        start = match.start()
        for part in _CAMEL_CASE_BOUNDARY.split(match[0]):
            letters = unicodedata.normalize("NFKD", part).casefold()
            spelling = "".join(c for c in letters if not unicodedata.combining(c))
            yield start, start + len(part), spelling
            start += len(part)


def _compute_key(text: str) -> str:
    return "".join(spelling for _, _, spelling in _iter_tokens(text))
