"""Ranking through `sejxl.call`, side by side with lme4's crossed random effects in R."""

import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import (
    BENCHMARKS_DIRECTORY,
    REFERENCE_DATA,
    format_megabytes,
    format_seconds,
    measure_allocation,
    measure_time,
    print_table,
)
from benchmarks.ranking_validation import simulate_call
from sejxl import call
from sejxl.hosts import cells
from sejxl.output.template import TableReference, Template
from sejxl.ranking.template.builder import build_template
from sejxl.study.dispatch import get_functions
from sejxl.workflow.templates import list_arguments

Rows = list[list[Any]]


def simulate_rows(proposal_count: int, reviewer_count: int) -> Rows:
    marks = simulate_call(proposal_count, reviewer_count, seed=0).marks
    columns = marks.proposal.tolist(), marks.reviewer.tolist(), marks.value.round(1).tolist()
    rows = [[f"P{p}", f"R{e}", mark] for p, e, mark in zip(*columns, strict=True)]
    return [["proposal", "reviewer", "mark"], *rows]


def time_lme4(rows: Rows, repeats: int) -> float:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "marks.csv"
        pd.DataFrame(rows[1:], columns=rows[0]).to_csv(path, index=False)
        command = [
            "Rscript",
            str(BENCHMARKS_DIRECTORY / "peers" / "run_lme4.R"),
            str(path),
            str(repeats),
        ]
        return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def call_checked(function: str, *arguments: object) -> Rows:
    """A cell function's rows; an error message would be quick, and no result."""
    rows = call(function, *arguments)
    if not isinstance(rows, list):
        raise RuntimeError(rows)
    return rows


def compare_with_lme4() -> Iterator[list[str]]:
    largest = simulate_rows(1341, 588)
    # A spreadsheet hands every number over as a float.
    insteval = pd.read_csv(REFERENCE_DATA / "ranking" / "insteval.csv", dtype=float)
    lectures = [list(insteval.columns), *insteval.to_numpy().tolist()]

    def format_row(name: str, own_time: float, peer_time: float) -> list[str]:
        return [
            name,
            format_seconds(own_time),
            format_seconds(peer_time),
            f"{peer_time / own_time:.3g}",
        ]

    peer_time = time_lme4(largest, 3)
    own_time = measure_time(partial(call_checked, "SEJ_RANK", largest, "high"), 10)
    yield format_row("`SEJ_RANK`, 1,341 proposals and 588 reviewers", own_time, peer_time)
    funding = partial(call_checked, "SEJ_FUNDING", largest, "high", 157)
    header, *rows = funding()
    error = max(row[header.index("p_funded_se")] for row in rows)
    name = f"`SEJ_FUNDING`, the same; standard error at most {error:.3f}"
    yield format_row(name, measure_time(funding), peer_time)
    own_time = measure_time(partial(call_checked, "SEJ_RANK", lectures, "high"), 5)
    yield format_row("`SEJ_RANK`, `insteval`: 73,421 marks", own_time, time_lme4(lectures, 1))


def measure_scaling() -> Iterator[list[str]]:
    for function, proposal_count, reviewer_count, arguments in (
        ("SEJ_RANK", 1_341, 588, ()),
        ("SEJ_RANK", 13_410, 5_880, ()),
        ("SEJ_RANK", 286_000, 125_000, ()),
        ("SEJ_FUNDING", 1_341, 588, (157,)),
        ("SEJ_FUNDING", 13_410, 5_880, (1_570,)),
    ):
        rows = simulate_rows(proposal_count, reviewer_count)
        job = partial(call_checked, function, rows, "high", *arguments)
        measured = format_seconds(measure_time(job, 1)), format_megabytes(measure_allocation(job))
        yield [f"`{function}`", f"{len(rows) - 1:,}", *measured]


def build_large_template() -> Template:
    """The template with a call of the paper's largest size, on three criteria."""
    template, rng = build_template(with_example=True), np.random.default_rng(0)
    _, *reviews = simulate_rows(1341, 588)
    rows: dict[str, Rows] = {
        "Marks": [
            [
                proposal,
                reviewer,
                float(np.clip(round(mark / 3.5 + rng.normal(0, 0.5)), 1, 10)),
                name,
            ]
            for proposal, reviewer, mark in reviews
            for name, *_ in template.tables["Criteria"].rows[1:]
        ],
        "Criteria": [list(row) for row in template.tables["Criteria"].rows[1:]],
        "Proposals": [[f"P{index}", f"Title {index}", 1e5] for index in range(1341)],
    }
    inputs = [replace(sheet, rows=rows.get(sheet.table, [])) for sheet in template.inputs]
    settings = {"best": "high", "lowest_mark": 1, "highest_mark": 10, "budget": 157}
    return replace(template, inputs=inputs, settings=settings)


def measure_recalculation(template: Template) -> tuple[float, dict[str, float]]:
    """Time the formulas that take Marks: together, and each alone. Caches start empty."""
    ranges = {
        TableReference(name): {"rows": grid.rows, "sheet": name, "top": 0, "left": 0}
        for name, grid in template.tables.items()
    }
    formulas = {}
    for block in (block for sheet in template.results for band in sheet.bands for block in band):
        arguments = list_arguments(template, block.function, block.arguments)
        arguments += [None] * (len(get_functions()[block.function].arguments) - len(arguments))
        if TableReference("Marks") in arguments:
            formulas[block.function] = [ranges.get(x, x) for x in arguments]  # type: ignore[call-overload]

    def recalculate(*names: str) -> None:
        cells.clear_caches()
        for name in names:
            if isinstance(result := cells.calculate_formula(name, formulas[name]), str):
                raise RuntimeError(result)

    alone = {name: measure_time(partial(recalculate, name)) for name in formulas}
    return measure_time(partial(recalculate, *formulas)), alone


def compare_recalculations() -> Iterator[list[str]]:
    for label, template in (
        ("The example", build_template(with_example=True)),
        ("1,341 proposals, three criteria", build_large_template()),
    ):
        total, alone = measure_recalculation(template)
        slowest, name = max((duration, name) for name, duration in alone.items())
        times = format_seconds(total), f"{format_seconds(slowest)} (`{name}`)"
        yield [label, *times, f"{total / slowest:.2f}"]


def main() -> None:
    print_table(["Ranking", "sejxl", "lme4's point estimate", "Times faster"], compare_with_lme4())
    header = ["Review template after an edit", "All formulas", "The slowest alone", "Times as long"]
    print_table(header, compare_recalculations())
    print_table(["Function", "Marks", "Time", "Memory allocated"], measure_scaling())


if __name__ == "__main__":
    main()
