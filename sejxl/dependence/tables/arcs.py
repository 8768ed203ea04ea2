"""Validate the canonical table of arcs, and solve each network as far as its answers allow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sejxl.core.errors import Problem, Problems
from sejxl.core.limits import check_limit
from sejxl.dependence import limits
from sejxl.dependence.numerics.matrix import Correlations
from sejxl.dependence.numerics.network import (
    Arc,
    CyclicNetworkError,
    Network,
    Solution,
    solve_networks,
)
from sejxl.dependence.tables.columns import METHODS, NO_PARENT
from sejxl.dependence.tables.estimates import Estimate, describe_owner, group_by_owner
from sejxl.io.cells import to_text
from sejxl.tables.ids import read_ids
from sejxl.tables.model import Table


@dataclass(frozen=True, eq=False)
class Questionnaire(Estimate):
    """An estimate that is given arc by arc. The sequences have an entry for each arc."""

    arcs: Sequence[Arc]
    rows: Sequence[int]  # of the canonical table
    groups: Sequence[str]
    is_well_formed: bool  # whether the questions are valid, whatever the answers
    solution: Solution
    arc_errors: Mapping[int, Problem]  # by arc index; unlike `errors`, without missing answers


def validate_arcs(table: Table, problems: Problems) -> list[Questionnaire]:
    numbers = table.parse_numbers(["answer"])
    children, parents, methods = (list(map(str, table[name])) for name in Arc._fields[:3])
    arcs = list(map(Arc, children, parents, methods, numbers.values[:, 0].tolist()))
    parse_errors = {row: message for row, _, message in numbers.faults}
    order = {
        x.casefold(): index for index, x in enumerate(read_ids([*{*children, *parents}]).names)
    }
    drafts, graphs = [], dict[object, Network]()
    for owner, rows in group_by_owner(table, problems).items():
        drafts.append(draft := _Draft(table, *owner, rows, [arcs[row] for row in rows]))
        # Experts usually share their questions, which are then validated once.
        key = tuple(zip(*draft.arcs, strict=True))[:3]
        if key in graphs:
            draft.network = graphs[key].with_answers(draft.arcs)
        elif (network := draft.validate_graph()) and len(network.arcs) == len(rows):
            graphs[key] = network
    solutions = iter(solve_networks([draft.network for draft in drafts if draft.network]))
    return [
        draft.to_questionnaire(next(solutions) if draft.network else None, parse_errors, order)
        for draft in drafts
    ]


class _Draft:
    """One expert's arcs for one model. `network` is set once their graph is known to be valid."""

    def __init__(
        self, table: Table, expert: str, model: str, rows: list[int], arcs: list[Arc]
    ) -> None:
        self.table, self.expert, self.model = table, expert, model
        self.location = table.describe_location(rows[0], "child", describe_owner(expert, model))
        self.rows, self.arcs = rows, arcs
        self.errors: dict[int, Problem] = {}
        self.network: Network | None = None

    def validate_graph(self) -> Network | None:
        """Also remove the rows that only declare a variable."""
        pairs = list(zip(self.rows, self.arcs, strict=True))
        self.rows, self.arcs, unconnected = [], [], []
        first_indices: dict[tuple[str, str], int] = {}
        for row, arc in pairs:
            index = len(self.arcs)
            if arc.parent.casefold() in NO_PARENT:
                if arc.child and math.isnan(arc.answer):
                    unconnected.append(arc.child)
                    continue
                arc = arc._replace(parent="")
            self.rows.append(row)
            self.arcs.append(arc)
            if "" in arc:
                column = arc._fields[arc.index("")]
                choices = f": {', '.join(METHODS)}" if column == "method" else ""
                self.add_error(index, column, f"this row needs a {column}{choices}.")
            elif (first := first_indices.setdefault(arc[:2], index)) != index:
                other = self.table.locate_cell(self.rows[first], "parent")
                self.add_error(index, "parent", f"this arc is also in {other}.")
        if not self.errors:
            try:
                self.network = Network(self.arcs, unconnected)
                check_limit(limits.VARIABLES, len(self.network.variables), "variables in a network")
            except CyclicNetworkError as error:
                last = max(first_indices[child, parent] for parent, child in pairwise(error.cycle))
                self.add_error(last, "parent", f"{error}.")
        return self.network

    def create_error(self, index: int, column: str, message: str) -> Problem:
        child, parent = self.arcs[index][:2]
        subject = describe_owner(
            self.expert, self.model, child and parent and f"{parent} → {child}"
        )
        return Problem(
            "error", self.table.describe_location(self.rows[index], column, subject), message
        )

    def add_error(self, index: int, column: str, message: str) -> None:
        self.errors.setdefault(index, self.create_error(index, column, message))

    def to_questionnaire(
        self, solution: Solution | None, parse_errors: Mapping[int, str], order: Mapping[str, int]
    ) -> Questionnaire:
        blank = [math.nan] * len(self.arcs)
        solution = solution or Solution(blank, blank, lambda: [[x, x] for x in blank], {}, None)
        errors: list[Problem] = []
        if correlations := solution.correlations:
            variables = tuple(sorted(correlations.variables, key=lambda x: order[x.casefold()]))
            correlations = Correlations(variables, correlations.select_variables(variables))
        else:
            for index, row in enumerate(self.rows):
                if row in parse_errors:
                    self.add_error(index, "answer", parse_errors[row])
                elif message := solution.error_messages.get(index):
                    hint = suggest_percentage(self.arcs[index])
                    self.add_error(index, "answer", f"{message}.{hint}")
            errors = [self.errors[index] for index in sorted(self.errors)]
            blanks = [index for index, arc in enumerate(self.arcs) if math.isnan(arc.answer)]
            if not errors and len(blanks) < len(self.arcs):
                errors = [
                    self.create_error(blanks[0], "answer", "this question has no answer yet.")
                ]
        cells = self.table["group"]
        groups = [str(cells[row] or "") for row in self.rows]
        owner = self.expert, self.model, self.location
        return Questionnaire(
            *owner,
            correlations,
            errors,
            self.arcs,
            self.rows,
            groups,
            bool(self.network),
            solution,
            self.errors,
        )


def suggest_percentage(arc: Arc) -> str:
    if arc.method == "cpe" and 1 < arc.answer < 100:
        return f" For {to_text(arc.answer)} in 100, type {to_text(arc.answer)}%."
    return ""
