"""Give every sheet of a file a role: a table, a study of its own, or unused with a reason."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sejxl.core.errors import Problem, Problems
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word, split_words
from sejxl.io.grid import Grid
from sejxl.study.own_sheets import clear_ranges, is_own_sheet
from sejxl.study.registry import get_kinds, get_tables
from sejxl.study.resemblance import find_known_id, is_similar_table
from sejxl.tables.context import ReadContext
from sejxl.tables.headers import Header, iter_headers
from sejxl.tables.layout import TableSpec, diagnose_grid, identify_table, match_layouts
from sejxl.tables.mapping import IGNORE, OWN_STUDY, describe_mapping
from sejxl.tables.numbers import is_number

OWN_SHEET_RULE = "results or notes written by sejxl"
_SAMPLE_ROWS = 200


@dataclass
class SheetRoles:
    # By table: the sheets that a name, a defined name or the mapping assigns to it.
    assigned: dict[str, list[Grid]] = field(default_factory=dict)
    # By main table: the other sheets that certainly hold it, each with its header.
    detected: dict[str, list[Header]] = field(default_factory=dict)
    # Sheets with a study's numbers that match no table.
    unreadable: list[tuple[Grid, Problem]] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)


def describe_extra_sheet(grid: Grid, table: str, reason: str, is_copy: bool = False) -> Problem:
    """Offer to stack a sheet or to ignore it, the likelier remedy first."""
    remedies = [
        f"To read it as part of {table}, add {describe_mapping({grid.name: table})}.",
        f"To leave it out, add {describe_mapping({grid.name: IGNORE})}.",
    ]
    ordered = reversed(remedies) if is_copy or grid.is_hidden else remedies
    return Problem("error", grid.name, f"{reason}. {' '.join(ordered)}")


def assign_roles(sheets: Sequence[tuple[Grid, str | None]], context: ReadContext) -> SheetRoles:
    """Assign the sheets, each given with the table that its name stands for, if any."""
    roles, specs = SheetRoles(), get_tables()
    grids = [grid for grid, _ in sheets]
    unnamed: list[Grid] = []
    # A table's own name beats a synonym, and a visible sheet a hidden one.
    for grid, table in sorted(
        sheets, key=lambda x: (x[0].is_hidden, normalise_word(x[0].name) != normalise_word(x[1]))
    ):
        meaning = context.get_meaning(grid.name)
        if meaning == IGNORE:
            context.log_unused(grid, f"sheet {grid.name}", "mapped to ignore")
        elif meaning and meaning in specs:
            roles.assigned.setdefault(meaning, []).append(grid)
        elif is_own_sheet(grid, grids):
            context.log_unused(grid, f"sheet {grid.name}", OWN_SHEET_RULE)
        elif (
            table
            and meaning != OWN_STUDY
            and _is_named_table(grid, specs[table], roles, context, len(sheets) == 1)
        ):
            roles.assigned.setdefault(table, []).append(grid)
        elif (remainder := clear_ranges(grid, grid.calculated_ranges)).is_empty:
            context.log_unused(grid, f"sheet {grid.name}", OWN_SHEET_RULE)
        else:
            unnamed.append(remainder)

    main_specs = [spec for spec in specs.values() if spec.is_main]
    order = [grid.name for grid in grids]
    others = []
    for grid in sorted(unnamed, key=lambda grid: order.index(grid.name)):
        matches = _identify_tables(grid, main_specs, context)
        if len(matches) > 1:
            roles.problems.append(_describe_ambiguous_sheet(grid, list(matches)))
        elif len(matches) == 1:
            ((table, header),) = matches.items()
            if problem := _describe_continued_side_table(header, roles):
                roles.problems.append(problem)
            else:
                roles.detected.setdefault(table, []).append(header)
        else:
            others.append(grid)

    main_tables = {x for x in (*roles.assigned, *roles.detected) if specs[x].is_main}
    kinds = [kind for kind in get_kinds() if any(x.name in main_tables for x in kind.tables)]
    side_specs = list(
        {x: None for kind in kinds or get_kinds() for x in kind.tables if not x.is_main}
    )
    for table in list(roles.assigned):
        if table != "Settings" and not specs[table].is_main and specs[table] not in side_specs:
            others += roles.assigned.pop(table)  # named after a table of another kind
    unmatched = [
        grid for grid in others if not _assign_side_table(grid, side_specs, roles, context)
    ]
    if not main_tables:
        _diagnose_sheets(unmatched or others, main_specs, roles, context)
        return roles
    headers = [header for each in roles.detected.values() for header in each]
    for table in (name for name in roles.assigned if specs[name].layouts):
        headers += [x for _, x in match_layouts(specs[table], roles.assigned[table][0], context)]
    tables = {x.grid: table for table, each in roles.detected.items() for x in each}
    tables |= {grid: table for table, each in roles.assigned.items() for grid in each}
    exclusion_words = {word for kind in kinds for word in kind.exclusion_words}
    for grid in unmatched:
        if similar := next((x for x in headers[:20] if is_similar_table(grid, x)), None):
            spec = specs[tables[similar.grid]]
            problem = diagnose_grid(spec, grid, context).problem
            remedy = f" To leave the sheet out, add {describe_mapping({grid.name: IGNORE})}."
            text = f"this sheet has numbers like those on {similar.grid.name}, but {problem.text}"
            roles.unreadable.append((grid, replace(problem, text=text + remedy)))
        elif split_words(grid.name) & exclusion_words and (name := find_known_id(grid, headers)):
            text = (
                f"this sheet lists {name}, but is not used, so it excludes nothing. Mark the "
                f"exclusion in a column of the table that lists {name}, and add "
                f"{describe_mapping({grid.name: IGNORE})}."
            )
            roles.problems.add_error(grid.name, text)
        else:
            context.log_unused(grid, f"sheet {grid.name}", "its name and headers match no table")
    return roles


def _is_named_table(
    grid: Grid, spec: TableSpec, roles: SheetRoles, context: ReadContext, is_alone: bool
) -> bool:
    """Whether the name decides: no earlier sheet has it, and the content is no other table's."""
    if any(not context.get_meaning(other.name) for other in roles.assigned.get(spec.name, ())):
        return False
    is_exact = spec.is_main or normalise_word(spec.name) in normalise_word(grid.name)
    if spec.name == "Settings" or (
        is_exact and (spec.is_main or not is_alone) and match_layouts(spec, grid, context)
    ):
        return True
    return not any(
        (header := identify_table(other, grid, context))
        and (is_alone or other.person_column in header)
        for other in get_tables().values()
        if other.is_main and other is not spec
    )


def _identify_tables(
    grid: Grid, specs: Iterable[TableSpec], context: ReadContext
) -> dict[str, Header]:
    return {spec.name: header for spec in specs if (header := identify_table(spec, grid, context))}


def _describe_continued_side_table(header: Header, roles: SheetRoles) -> Problem | None:
    """Beside a named main table, a sheet with a side table's very header belongs to the latter."""
    specs, cells = get_tables(), list(header.grid.rows[header.row])
    if any(specs[table].is_main for table in roles.assigned):
        for table, (grid, *_) in roles.assigned.items():
            if not specs[table].is_main and cells in map(list, grid.rows[:_SAMPLE_ROWS]):
                reason = f"this sheet has the headers of {table}, which is read from {grid.name}"
                return describe_extra_sheet(header.grid, table, reason)
    return None


def _describe_ambiguous_sheet(grid: Grid, tables: Sequence[str]) -> Problem:
    lines = format_list((describe_mapping({grid.name: table}) for table in tables), 8, "or")
    names = format_list(tables, conjunction="or")
    return Problem("error", grid.name, f"this sheet could be {names}. Choose with {lines}.")


def _assign_side_table(
    grid: Grid, specs: Sequence[TableSpec], roles: SheetRoles, context: ReadContext
) -> bool:
    tables = list(_identify_tables(grid, specs, context))
    absent = [table for table in tables if table not in roles.assigned]
    if len(tables) > 1 and absent:
        roles.problems.append(_describe_ambiguous_sheet(grid, tables))
    elif absent and not grid.is_hidden:
        roles.assigned[absent[0]] = [grid]
    elif absent:
        reason = f"this hidden sheet has the headers of {tables[0]}"
        roles.problems.append(describe_extra_sheet(grid, tables[0], reason))
    elif tables:
        source = roles.assigned[tables[0]][0].name
        reason = f"this sheet has the headers of {tables[0]}, which is read from {source}"
        roles.problems.append(describe_extra_sheet(grid, tables[0], reason))
    return bool(tables)


def _diagnose_sheets(
    grids: Sequence[Grid], specs: Sequence[TableSpec], roles: SheetRoles, context: ReadContext
) -> None:
    """Without a main table, report the likeliest one on each sheet that has numbers."""
    numeric = [
        grid for grid in grids if any(is_number(x) for row in grid.rows[:_SAMPLE_ROWS] for x in row)
    ]
    is_planned = bool(roles.assigned.keys() - {"Settings"})
    for grid in numeric or ([] if is_planned else grids[:1]):
        diagnoses = (diagnose_grid(spec, grid, context) for spec in specs)
        score, problem = max(diagnoses, key=lambda diagnosis: diagnosis.score)
        if score <= 0 and is_planned:
            context.log_unused(grid, f"sheet {grid.name}", "its name and headers match no table")
            continue
        if score <= 0:
            problem = _describe_unknown_sheet(grid, specs, context)
        roles.unreadable.append((grid, problem))


def _describe_unknown_sheet(
    grid: Grid, specs: Sequence[TableSpec], context: ReadContext
) -> Problem:
    header = max(iter_headers(grid, {}, context), key=lambda x: len(x.free_indices))
    cells = [header.get_text(index) for index in header.free_indices]
    found = format_list(map(format_cell, cells), 20)
    needs = "; ".join(f"{x.name} needs {format_list(x.required)}" for x in specs if x.required)
    if 2 * sum(map(is_number, cells)) > len(cells):
        text = f"no header row was found: row {header.row + 1} has {found}. Add one. {needs}."
    else:
        text = (
            f"no table has the headers {found}. {needs}. Say what each column holds with "
            '--map "HEADER=COLUMN" (in Settings: map HEADER | COLUMN).'
        )
    return Problem("error", header.locate_column(), text)
