"""Formulas in a real LibreOffice, beside the same call in Python: python -m benchmarks.hosts"""

import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import sejxl
from benchmarks.harness import format_seconds, measure_time, print_table
from benchmarks.libreoffice import LibreOffice
from benchmarks.ranking import build_large_template
from sejxl.study.registry import get_kind
from sejxl.workflow.templates import build_template_workbook


def generate_answers(expert_count: int, item_count: int) -> list[list[object]]:
    """Invented answers, with realisations for all but the last five items."""
    quantiles = np.sort(
        np.random.default_rng(0).normal(size=(expert_count, item_count, 3))
    ).tolist()
    return [
        ["expert", "item", "5%", "50%", "95%", "realisation"],
        *(
            [f"E{e}", f"Q{i}", *quantiles[e][i], np.sin(i).item() if i < item_count - 5 else None]
            for e in range(expert_count)
            for i in range(item_count)
        ),
    ]


def time_edit(book: Any, cell: str, read: Callable[[], object]) -> float:
    """From changing a lowest quantile to having the new result, so that no cache helps."""
    lower = count(10)
    return measure_time(lambda: (book.set(cell, -next(lower)), read()))


def measure_formulas(office: Any) -> Iterator[list[object]]:
    for name, expert_count, item_count, extra, block in (
        ("SEJ_WEIGHTS", 10, 15, (), "A1:E11"),
        ("SEJ_WEIGHTS", 100, 50, (), "A1:E101"),
        ("SEJ_WEIGHTS", 500, 200, (), "A1:E501"),
        ("SEJ_SAMPLE", 10, 15, (None, 10_000), "A1:E10001"),
    ):
        rows = generate_answers(expert_count, item_count)
        extra_arguments = "".join(f";{value or ''}" for value in extra)
        with office.open() as book:
            book.set("Data!A1", rows)
            book.enter(f"Out!{block}", f"={name}($Data.A1:F{len(rows)}{extra_arguments})")
            assert not book.get("Out!A1")[0][0].startswith("#")
            yield [
                f"{name}, {6 * len(rows):,} cells in, result {block}",
                format_seconds(measure_time(lambda: sejxl.call(name, rows, *extra))),  # noqa: B023
                format_seconds(time_edit(book, "Data!C2", lambda: book.get("Out!A1"))),
                format_seconds(measure_time(book.recalculate)),
            ]


def measure_templates(office: Any, directory: Path) -> Iterator[list[object]]:
    """The first row includes Python's start. An edit recalculates every formula that uses it."""
    for label, template, cell in (
        ("The elicitation example", get_kind("elicitation").build_template(True), "Answers!C2"),
        ("The review example", get_kind("review").build_template(True), "Marks!C2"),
        ("A review of 1,341 proposals", build_large_template(), "Marks!C2"),
    ):
        (path := directory / "example.xlsx").write_bytes(build_template_workbook(template))
        start = time.perf_counter()
        with office.open(path) as book:
            book.recalculate()
            opening_time = time.perf_counter() - start
            ((value,),) = book.get(cell)
            start = time.perf_counter()
            book.set(cell, value - 1 if value > 1 else value * 0.9 + 0.2)
            book.recalculate()
            times = opening_time, time.perf_counter() - start, measure_time(book.recalculate, 1)
            yield [label, *map(format_seconds, times)]


def main() -> None:
    with LibreOffice() as office, tempfile.TemporaryDirectory() as directory:
        header = ["Template in LibreOffice", "Opening", "After an edit", "Unchanged"]
        print_table(header, measure_templates(office, Path(directory)))
        header = ["Formula", "sejxl.call", "LibreOffice, after an edit", "LibreOffice, unchanged"]
        print_table(header, measure_formulas(office))


if __name__ == "__main__":
    main()
