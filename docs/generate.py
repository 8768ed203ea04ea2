"""Write the generated files: the example workbooks and the reference pages."""

import re
from collections.abc import Callable, Iterator, Mapping
from inspect import isfunction, signature
from pathlib import Path

from sejxl import api
from sejxl.core.options import describe_rule, get_option_defaults
from sejxl.study.declaration import CellFunction, split_docstring
from sejxl.study.dispatch import get_functions
from sejxl.study.registry import get_kinds, get_rules
from sejxl.tables.setting_values import format_setting
from sejxl.workflow.templates import build_template_workbook

ROOT = Path(__file__).parents[1]
SHARED_HEADING = "More than one kind of study"

FUNCTIONS_INTRODUCTION = """\
# Functions

Arguments in brackets can be left out. Pass a table with its header row. In a template the tables
have names such as `SEJ.Answers`. Bad input gives one cell that starts with `#SEJ` and names the
location and the cause. In [Python](python.md) a function takes a study in place of the tables, and
its other arguments and any [setting](settings.md) by keyword.
"""
SETTINGS_INTRODUCTION = """\
# Settings

A function's argument or `--set NAME=VALUE` comes first, then the Settings table, then the default.
The Settings table has a column of names and a column of values; a blank value means the default.
"""
API_INTRODUCTION = """\
# Python reference

The functions that read studies and run the workflow. [Functions](functions.md) has the
calculations, and [Python](python.md) an introduction.
"""


def build_functions_page() -> str:
    lines = [FUNCTIONS_INTRODUCTION]
    for kind in get_kinds():
        lines.append(f"## {kind.title}\n")
        for function in get_functions().values():
            if function.category == kind.name:
                lines += describe_cell_function(function)
    return "\n".join(lines)


def describe_cell_function(function: CellFunction) -> list[str]:
    sections = {title: text for title, text in function.sections.items() if title != "Parameters"}
    return [
        f"### {function.name}\n",
        f"`={function.signature}`; in Python, `{format_call(function.python)}`\n",
        *(f"{text}\n" for text in (function.help, function.details) if text),
        "| Argument | Meaning |\n|---|---|",
        *(f"| `{argument.name}` | {argument.help} |" for argument in function.arguments),
        "",
        *format_sections(sections),
    ]


def build_api_page() -> str:
    lines = [API_INTRODUCTION]
    calculations = {function.python for function in get_functions().values()}
    for name in api.__all__:
        if isfunction(function := getattr(api, name)) and function not in calculations:
            description, sections = split_docstring(function)
            lines += [f"## {name}\n", f"`{format_call(function)}`\n", f"{description}\n"]
            lines += format_sections(sections)
    return "\n".join(lines)


def format_call(function: Callable[..., object]) -> str:
    parameters = [x.replace(annotation=x.empty) for x in signature(function).parameters.values()]
    return f"sejxl.{function.__name__}{type(signature(function))(parameters)}"


def format_sections(sections: Mapping[str, str]) -> Iterator[str]:
    """Convert numpydoc sections to Markdown."""
    for title, text in sections.items():
        entries = re.findall(r"(?m)^(\S.*)\n?((?: +.*\n?)*)", text)
        if title in ("Parameters", "Raises"):
            yield f"**{title}**\n"
            yield from (
                f"- `{name}`: {' '.join(body.split())}".rstrip(": ") for name, body in entries
            )
            yield ""
        elif title == "Returns":
            bodies = (" ".join(body.split()) or name for name, body in entries)
            yield f"**Returns.** {' '.join(bodies)}\n"
        else:
            yield f"**{title}.** {text}\n"


def build_settings_page() -> str:
    kinds = get_kinds()
    groups: dict[str, list[str]] = {SHARED_HEADING: [], **{kind.title: [] for kind in kinds}}
    for kind in kinds:
        for name, default in get_option_defaults(kind.options_type).items():
            is_shared = sum(hasattr(other.options_type, name) for other in kinds) > 1
            rule = get_rules()[name]
            default_text = "" if default is None else f"`{format_setting(default)}`"
            groups[SHARED_HEADING if is_shared else kind.title].append(
                f"| `{name}` | {default_text} | {describe_rule(rule)} | {rule.help} |"
            )
    lines = [SETTINGS_INTRODUCTION]
    for heading, rows in groups.items():
        header = "| Setting | Default | Values | Meaning |\n|---|---|---|---|"
        lines += [f"## {heading}\n", header, *dict.fromkeys(rows), ""]
    return "\n".join(lines)


PAGES = {
    "functions.md": build_functions_page,
    "settings.md": build_settings_page,
    "api.md": build_api_page,
}

if __name__ == "__main__":
    for file_name, build_page in PAGES.items():
        (ROOT / "docs" / file_name).write_text(build_page(), encoding="utf-8")
    for study_kind in get_kinds():
        workbook = build_template_workbook(study_kind.build_template(True))
        (ROOT / "templates" / f"{study_kind.name}.xlsx").write_bytes(workbook)
