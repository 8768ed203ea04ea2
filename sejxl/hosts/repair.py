"""Removes the add-in's path from a formula."""

import re

from sejxl.hosts.wrappers import list_function_names

_STRING_LITERAL = r'"(?:[^"]|"")*"'
_QUOTED_NAME = r"'(?:[^']|'')*'"
# A function call with its qualifier, or else one token in which no call can start.
_TOKEN = re.compile(
    rf"(?:(?:{_QUOTED_NAME}|[\w.\[\]]+)!)?(?:_xludf\.)?(?P<function>SEJ_\w+)(?=\()"
    rf"|{_STRING_LITERAL}|{_QUOTED_NAME}|[\w.]+",
    re.IGNORECASE,
)
# Another program (DDE), another file, or a function that loads code or reaches the network.
_EXTERNAL_REFERENCE = re.compile(
    r"\||\\|://|\.xl\w+[\]'!]|\[\d+\]"
    r"|\b(?:CALL|EXEC|IMAGE|PY|REGISTER|REGISTER\.ID|RTD|STOCKHISTORY|WEBSERVICE)\s*\(",
    re.IGNORECASE,
)


def has_addin_call(formula: str) -> bool:
    return any(map(_is_declared_call, _TOKEN.finditer(formula)))


def strip_addin_paths(formula: str) -> str:
    """Return `formula` with unqualified SEJ functions, or "" if it is unsafe to re-enter.

    Excel trusts a formula that a macro enters, so one with an external reference is left to
    Excel's own warnings.
    """
    stripped = _TOKEN.sub(lambda x: x["function"] if _is_declared_call(x) else x[0], formula)
    without_literals = re.sub(
        rf"({_QUOTED_NAME})|{_STRING_LITERAL}", lambda match: match[1] or "", stripped
    )
    return "" if _EXTERNAL_REFERENCE.search(without_literals) else stripped


def _is_declared_call(token: re.Match[str]) -> bool:
    return (token["function"] or "").upper() in list_function_names()
