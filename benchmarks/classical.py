"""The Classical Model and its validation against Anduryl: `python -m benchmarks.classical`.

sejxl is timed through `sejxl.call`, so its times include reading and checking the tables, which
Anduryl's do not. Anduryl's long loops are timed in part and scaled up. The invented studies have
the sizes of real ones, and were not used in optimising the code.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import comb
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

import sejxl
from benchmarks.harness import (
    format_megabytes,
    format_seconds,
    measure_allocation,
    measure_time,
    print_table,
    run_peer,
)
from benchmarks.inputs import generate_elicitation, write_workbook
from benchmarks.pools import list_delft_paths
from sejxl.classical.tables.reader import read_panel

SCRAMBLES = 10_000
INVENTED_STUDY_COUNT = 15
# Cross-validation over all splits doubles in time with each seed.
MAX_CROSSVAL_SEEDS = 14


@dataclass(frozen=True)
class Case:
    """A study as a spreadsheet would pass it, with Anduryl's times for it."""

    tables: list[list[list[object]]]
    seed_count: int
    peer_times: dict[str, float]

    def time_function(self, function: str, *arguments: object) -> float:
        return measure_time(partial(call_function, function, *self.tables, *arguments))


# The job; sejxl's call; Anduryl's timed step, and how many steps a number of seeds needs.
JOBS: list[tuple[str, list[object], str, Callable[[int], int]]] = [
    ("Five decision makers", ["SEJ_COMPARE"], "compare", lambda _: 1),
    (f"REH, {SCRAMBLES:,} scrambles", ["SEJ_REH", SCRAMBLES], "scramble", lambda _: SCRAMBLES),
    (
        "Robustness, up to two seeds",
        ["SEJ_ROBUSTNESS", "items", 2],
        "subset",
        lambda n: 1 + n + comb(n, 2),
    ),
    ("Cross-validation, all splits", ["SEJ_CROSSVAL", "all"], "subset", lambda n: 2**n - 2),
]


def call_function(function: str, *arguments: object) -> None:
    result = sejxl.call(function, *arguments)
    if isinstance(result, str):
        raise RuntimeError(result)


def write_invented_studies(directory: Path) -> Iterator[Path]:
    rng = np.random.default_rng(2024)
    for index in range(INVENTED_STUDY_COUNT):
        expert_count, seed_count, target_count = rng.integers([5, 8, 5], [18, 15, 25]).tolist()
        tables = generate_elicitation(expert_count, seed_count, target_count, seed=index)
        workbook = write_workbook(directory / f"{index}.xlsx", tables)
        sejxl.convert(workbook, workbook.with_suffix(".dtt"))
        yield workbook.with_suffix(".dtt")


def load_cases(paths: list[Path]) -> list[Case]:
    pairs = [[str(x), str(x.with_suffix(".RLS" if x.suffix.isupper() else ".rls"))] for x in paths]
    cases = []
    for path, peer_times in zip(paths, run_peer("run_anduryl.py", pairs), strict=True):
        study = sejxl.read(path)
        tables = [list(map(list, study.tables[name][0].rows)) for name in ("Answers", "Items")]
        cases.append(Case(tables, int(read_panel(study).seeds.sum()), peer_times))
    return cases


def compare_with_anduryl(all_cases: list[Case], origin: str) -> Iterator[list[object]]:
    for job, (function, *arguments), step, count_steps in JOBS:
        is_crossval = function == "SEJ_CROSSVAL"
        cases = [x for x in all_cases if not is_crossval or x.seed_count <= MAX_CROSSVAL_SEEDS]
        peer = np.array([x.peer_times[step] * count_steps(x.seed_count) for x in cases])
        own = np.array([x.time_function(str(function), *arguments) for x in cases])
        times = [format_seconds(x.sum()) for x in (peer, own)]
        ratios = [f"{x:,.0f}×" for x in (peer.sum() / own.sum(), np.median(peer / own))]
        yield [job, f"{len(cases)} {origin}", *times, *ratios]


def compare_holdout_time(cases: list[Case]) -> list[object]:
    times = np.array([[x.time_function(f) for x in cases] for f in ("SEJ_HOLDOUT", "SEJ_COMPARE")])
    ratios = times[0] / times[1]
    return [len(cases), *(f"{x:.1f}×" for x in (times[0].sum() / times[1].sum(), ratios.max()))]


def measure_large_jobs() -> Iterator[list[object]]:
    jobs: list[tuple[tuple[int, int, int], str, list[object]]] = [
        ((12, 20, 0), "SEJ_REH", [1_000_000]),
        ((12, 17, 0), "SEJ_CROSSVAL", ["all"]),
        ((100, 100, 0), "SEJ_HOLDOUT", []),
        ((1000, 100, 100), "SEJ_COMPARE", []),
        ((100, 1000, 1000), "SEJ_DIAGNOSE", []),
    ]
    for size, function, arguments in jobs:
        job = partial(call_function, function, *generate_elicitation(*size).values(), *arguments)
        name = " ".join([f"`{function}`", *map(str, arguments)])
        measured = format_seconds(measure_time(job, 1)), format_megabytes(measure_allocation(job))
        yield [name, "{:,}, {:,}, {:,}".format(*size), *measured]


def main() -> None:
    with threadpool_limits(1), TemporaryDirectory() as directory:
        real = load_cases(list_delft_paths())
        invented = load_cases(list(write_invented_studies(Path(directory))))
        header = [
            "Job, on one core",
            "Studies",
            "Anduryl 1.2.2",
            "sejxl",
            "In total",
            "Median study",
        ]
        rows = [*compare_with_anduryl(real, "real"), *compare_with_anduryl(invented, "invented")]
        print_table(header, rows)
        header = ["`SEJ_HOLDOUT` against `SEJ_COMPARE`: studies", "In total", "At most"]
        print_table(header, [compare_holdout_time(real + invented)])
        header = ["Invented study", "Experts, seeds, targets", "Time", "Memory allocated"]
        print_table(header, measure_large_jobs())


if __name__ == "__main__":
    main()
