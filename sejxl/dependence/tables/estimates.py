"""What arcs and matrices have in common: each gives one expert's estimate of one model."""

from collections.abc import Sequence
from dataclasses import dataclass

from sejxl.classical.limits import EXPERTS
from sejxl.core.errors import Problem, Problems
from sejxl.core.limits import check_limit
from sejxl.dependence.numerics.matrix import Correlations
from sejxl.dependence.tables.layouts.owners import group_rows
from sejxl.tables.ids import describe_similar_id
from sejxl.tables.model import Table


@dataclass(frozen=True, eq=False)
class Estimate:
    """Its errors are kept with it, so that the other experts' estimates stay usable."""

    expert: str
    model: str
    location: str
    correlations: Correlations | None
    errors: Sequence[Problem]

    @property
    def is_started(self) -> bool:
        return bool(self.correlations or self.errors)


def describe_owner(expert: str, model: str, *details: str) -> str:
    """Format a message's subject, as in "expert A, target model"."""
    parts = (expert and f"expert {expert}", "target model" if model == "target" else "", *details)
    return ", ".join(filter(None, parts))


def group_by_owner(table: Table, problems: Problems) -> dict[tuple[str, str], list[int]]:
    """Return the rows of each expert and model, in the natural order of the experts' ids."""
    if "expert" not in table:
        return {
            ("", model): rows
            for model, rows in sorted(group_rows(map(str, table["model"])).items())
        }
    ids = table.read_ids("expert", problems)
    check_limit(EXPERTS, len(ids.names), "experts")
    for row, name in ids.find_similar_ids().items():
        problems.add_error(table.locate_cell(row, "expert"), describe_similar_id("expert", name))
    groups = group_rows(zip(ids.codes.tolist(), map(str, table["model"]), strict=True))
    for (code, _), rows in groups.items():
        if code < 0 and ids.names:
            problems.add_error(table.locate_cell(rows[0], "expert"), "this row has no expert.")
    problems.raise_errors()
    return {([*ids.names, ""][code], model): rows for (code, model), rows in sorted(groups.items())}


def require_correlations(estimates: Sequence[Estimate]) -> list[Correlations]:
    """Return the estimates' matrices, or raise InputError unless they all have one."""
    problems = Problems(error for estimate in estimates for error in estimate.errors)
    for estimate in estimates:
        if not estimate.is_started:
            problems.add_error(estimate.location, "there are no answers yet.")
    problems.raise_errors()
    return [estimate.correlations for estimate in estimates if estimate.correlations]
