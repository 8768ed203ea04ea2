"""Assemble the sheets of a file into one study, or several."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from sejxl.core.errors import InputError, Problem, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import normalise_word, split_words
from sejxl.io.grid import Grid
from sejxl.study.model import Study
from sejxl.study.registry import create_study, get_rules, get_tables
from sejxl.study.sheet_roles import SheetRoles, assign_roles, describe_extra_sheet
from sejxl.tables.context import ReadContext
from sejxl.tables.headers import Header
from sejxl.tables.layout import TableSpec, read_table
from sejxl.tables.mapping import IGNORE, OWN_STUDY, describe_mapping, to_mapping_key
from sejxl.tables.numbers import is_number
from sejxl.tables.summaries import is_summary_label

_SUMMARY_WORDS = {
    *("summary", "results", "result", "overview", "pooled", "combined", "consensus", "group"),
    *("template", "example", "chart", "all"),
}
_COPY_SUFFIX = re.compile(
    r"(?:\s*\(\d+\)|[\W_]+(?:copy|old|new|final|revised|backup|v?\d+))+$|^copy of ", re.I
)
_DEFAULT_NAME = re.compile(r"(?:sheet|blad|tabelle|feuil|hoja|foglio) ?\d+", re.IGNORECASE)
_STEP_NAME = re.compile(r"\b(?:round|stage|phase)(?![a-z])|^(?:before|after)\b", re.IGNORECASE)
_PART_WORDS = {"part", "late", "more", "extra", "continued", "cont", "batch", "page", "rest"}

Keys = set[tuple[str, str]]


def assemble_studies(
    name: str, sheets: Sequence[tuple[Grid, str | None]], settings: Mapping[str, object]
) -> list[Study]:
    """Build studies from sheets, each given with the table that its name stands for, if any."""
    sheets = [(grid, table) for grid, table in sheets if not grid.is_empty]
    context = create_study({}).with_settings(**settings).create_context()
    settings_grids = [
        grid for grid, table in sheets if (context.get_meaning(grid.name) or table) == "Settings"
    ]
    base = create_study({"Settings": settings_grids[:1]}).with_settings(**settings)
    context = base.create_context()
    context.study_grids = [grid for grid, _ in sheets]
    roles = assign_roles(sheets, context)
    separate: list[tuple[str, Grid]] = []
    for table, headers in roles.detected.items():
        grids = _assign_main_sheets(get_tables()[table], headers, roles, base, context)
        separate += [(table, grid) for grid in grids]

    def build_study(
        study_name: str, tables: Mapping[str, Sequence[Grid]], problems: Sequence[Problem]
    ) -> Study:
        study = create_study(tables, study_name).with_settings(**settings)
        warnings = _list_unused_mappings([grid for grid, _ in sheets], context)
        study = study.with_problems([*roles.problems, *problems, *warnings])
        return replace(study, source_log=tuple(context.log))

    shared = {x: grids for x, grids in roles.assigned.items() if not get_tables()[x].is_main}
    problems = [problem for _, problem in roles.unreadable]
    if len(shared) < len(roles.assigned) or len(separate) + len(problems) <= 1:
        # A sheet of another main table joins the named ones; a second one is a study of its own.
        tables = dict(roles.assigned)
        further = [(x, grid) for x, grid in separate if tables.setdefault(x, [grid]) != [grid]]
        return [
            build_study(name, tables, problems),
            *(build_study(f"{name} - {x.name}", shared | {table: [x]}, ()) for table, x in further),
        ]
    if len(dict(separate)) == len(separate) > 1 and not roles.unreadable:
        return [build_study(name, {table: [grid] for table, grid in separate} | shared, ())]
    return [
        *(build_study(f"{name} - {x.name}", shared | {table: [x]}, ()) for table, x in separate),
        *(build_study(f"{name} - {x.name}", {}, [problem]) for x, problem in roles.unreadable),
    ]


def _assign_main_sheets(
    spec: TableSpec, headers: Sequence[Header], roles: SheetRoles, base: Study, context: ReadContext
) -> list[Grid]:
    """Assign or reject the sheets that hold a main table; return those that are own studies."""
    declared = [x.grid for x in headers if context.get_meaning(x.grid.name) == OWN_STUDY]
    headers = [header for header in headers if header.grid not in declared]
    assigned = roles.assigned.get(spec.name, [])
    if assigned or len(headers) > 1:
        for header in [x for x in headers if not _has_numbers(x)]:
            context.log_unused(header.grid, f"sheet {header.grid.name}", "it has no numbers")
            headers.remove(header)
    keys = {}
    if assigned or len(headers) > 1:
        keys = (
            {
                grid: _read_keys(spec, grid, context)
                for grid in (*assigned, *(x.grid for x in headers))
            }
            if headers
            else {}
        )
    grids = [header.grid for header in headers]
    is_named = any(not context.get_meaning(grid.name) for grid in assigned)
    if not is_named and _are_person_sheets(spec, keys, roles):
        for grid in grids:
            if reason := _describe_person_sheet_ambiguity(grid, list(keys)):
                roles.problems.append(describe_extra_sheet(grid, spec.name, reason, is_copy=True))
        roles.assigned[spec.name] = list(keys)
    elif assigned:
        for grid in grids:
            roles.problems.append(_describe_second_sheet(spec, grid, assigned[0], keys))
    else:
        if named := [x for x in keys if any(person for person, _ in keys[x])]:
            for grid in [x for x in grids if keys[x] and x not in named]:
                reason = f"this sheet is like {named[0].name}, but names no {spec.person_column}"
                roles.problems.append(describe_extra_sheet(grid, spec.name, reason))
                grids.remove(grid)
        visible = [grid for grid in grids if not grid.is_hidden] or grids[:1]
        for grid in (grid for grid in grids if grid not in visible):
            reason = f"this hidden sheet has the headers of {spec.name}, as {visible[0].name} has"
            roles.problems.append(describe_extra_sheet(grid, spec.name, reason))
        if (
            len(visible) > 1
            and not declared
            and (reason := _describe_split_ambiguity(spec, {x: keys[x] for x in visible}, base))
        ):
            roles.problems.append(_describe_split(spec, visible, reason))
            visible = visible[:1]
        return [*declared, *visible]
    return declared


def _describe_second_sheet(
    spec: TableSpec, grid: Grid, first: Grid, keys: Mapping[Grid, Keys]
) -> Problem:
    if not any(all(key) for key in keys[grid] & keys[first]):
        reason = f"this sheet has the headers of {spec.name}, which is read from {first.name}"
        return describe_extra_sheet(grid, spec.name, reason)
    versions = sorted((first, grid), key=lambda version: version.is_hidden)
    remedies = (
        f"To use {used.name}, add {describe_mapping({other.name: IGNORE})}."
        for used, other in (versions, versions[::-1])
    )
    text = f"this sheet and {first.name} are versions of {spec.name}. {' '.join(remedies)}"
    return Problem("error", grid.name, text)


def _has_numbers(header: Header) -> bool:
    ids = header.id_indices
    rows = header.grid.rows[header.row + 1 :]
    return any(
        cell not in (None, "") and index not in ids and (is_number(cell) or len(str(cell)) < 3)
        for row in rows
        for index, cell in enumerate(row)
    )


def _read_keys(spec: TableSpec, grid: Grid, context: ReadContext) -> Keys:
    """Return the sheet's pairs of person and subject; an absent column gives ""."""
    with suppress(InputError):  # reading the study reports it
        table = read_table(spec, [grid], replace(context, log=[], problems=Problems()))
        columns = (
            table.read_ids(x, Problems(), forward_fill=True)
            for x in (spec.person_column, spec.subject_column)
        )
        people, subjects = ([[*ids.names, ""][x].casefold() for x in ids.codes] for ids in columns)
        return set(zip(people, subjects, strict=True))
    return set()


def _are_person_sheets(spec: TableSpec, keys: Mapping[Grid, Keys], roles: SheetRoles) -> bool:
    required = spec.person_sheets_require
    if (
        len(keys) < 2
        or not spec.person_column
        or (required and not roles.assigned.keys() & required)
    ):
        return False
    people = [{person for person, _ in pairs} - {""} for pairs in keys.values()]
    is_one_each = all(len(each) <= 1 for each in people)
    return is_one_each and (not all(people) or len(set().union(*people)) > 1)


def _describe_person_sheet_ambiguity(grid: Grid, grids: Sequence[Grid]) -> str:
    """Return why a sheet may be no further person's, if anything suggests so."""
    words = split_words(grid.name)
    stem = normalise_word(_COPY_SUFFIX.sub("", grid.name))
    if grid.is_hidden and not all(other.is_hidden for other in grids):
        return "this sheet looks like one person's, but is hidden"
    if words & _SUMMARY_WORDS or any(is_summary_label(x, include_weak=False) for x in words):
        return "this sheet looks like one person's, but is named like a summary"
    default_names = [other for other in grids if _DEFAULT_NAME.fullmatch(other.name)]
    if grid in default_names and len(default_names) < len(grids):
        return "this sheet looks like one person's, but has a default name"
    for other in (other for other in grids if other is not grid):
        is_extension = grid.name.casefold().startswith(f"{other.name.casefold()} ")
        if is_extension or stem == normalise_word(other.name) != normalise_word(grid.name):
            return f"this sheet is named like a copy of {other.name}"
        if grids.index(other) < grids.index(grid) and other.rows == grid.rows:
            return f"this sheet has the same cells as {other.name}"
    return ""


def _describe_split_ambiguity(spec: TableSpec, keys: Mapping[Grid, Keys], base: Study) -> str:
    """Return why these sheets may be parts of one table, if anything suggests so."""
    rules = get_rules()
    if shared := [name for name in base.changed_settings if rules[name].is_per_study]:
        return f"each would get the whole {shared[0]}"
    if all(_STEP_NAME.search(grid.name) for grid in keys):
        return "they are named like steps of one study"
    words = _PART_WORDS | {normalise_word(spec.name)}
    for (first, first_keys), (second, second_keys) in combinations(list(keys.items())[:50], 2):
        if normalise_word(_COPY_SUFFIX.sub("", second.name)) == normalise_word(first.name):
            return f"{second.name} is named like a version of {first.name}"
        if first_keys & second_keys:
            continue
        people, subjects = (
            [{key[i] for key in x} for x in (first_keys, second_keys)] for i in (0, 1)
        )
        if subjects[0] & subjects[1] - {""}:
            return f"{first.name} and {second.name} share a {spec.subject_column} and no row"
        if people[0] == people[1] and all(
            len(x) > 2 and not re.search(r"\d", x) for x in people[0]
        ):
            return f"{first.name} and {second.name} have the same {spec.person_column}s"
        if words & (split_words(first.name) | split_words(second.name)):
            return f"{first.name} and {second.name} are named like parts of one table"
    return ""


def _describe_split(spec: TableSpec, grids: Sequence[Grid], reason: str) -> Problem:
    names = [grid.name for grid in grids]
    return Problem(
        "error",
        names[-1],
        f"the sheets {format_list(names)} could be one study or several: {reason}. For one, add "
        f"{describe_mapping(dict.fromkeys(names, spec.name))}. For several, add "
        f"{describe_mapping(dict.fromkeys(names, OWN_STUDY))}.",
    )


def _list_unused_mappings(grids: Sequence[Grid], context: ReadContext) -> list[Problem]:
    if not context.mapping:
        return []
    cells = {cell for grid in grids for row in grid.rows for cell in row} | {x.name for x in grids}
    keys = set(map(to_mapping_key, cells))
    return [
        Problem("warning", f"map {name}", "no sheet, header or row label has this name.")
        for name, _ in context.mapping
        # A layout may map the common part of many headers, as in Rain_low and Wind_low.
        if not any(_is_affix(to_mapping_key(name), key) for key in keys)
    ]


def _is_affix(part: str, text: str) -> bool:
    return text.startswith(part) or text.endswith(part)
