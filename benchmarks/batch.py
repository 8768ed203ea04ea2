"""`sejxl run` on one study and on many, against its imports and against the first release."""

import compileall
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import inputs
from benchmarks.harness import (
    REFERENCE_DATA,
    format_megabytes,
    format_seconds,
    measure_command,
    measure_time,
    prepare_released_checkout,
    print_table,
)

IMPORTS = "import numpy, pandas, scipy.special, openpyxl, xlsxwriter"
ROOT = Path(__file__).parents[1]
RUN = ("-m", "sejxl", "run")


def time_python(*arguments: object, cwd: Path | None = None) -> float:
    command = [sys.executable, *map(str, arguments)]
    return measure_time(
        lambda: subprocess.run(command, check=True, capture_output=True, cwd=cwd), 1
    )


def write_studies(directory: Path, count: int) -> list[Path]:
    """Write invented studies of 5 to 16 experts, 8 to 14 seeds and 5 to 19 targets."""
    directory.mkdir()
    paths = [directory / f"{index:03}.xlsx" for index in range(count)]
    for index, path in enumerate(paths):
        sizes = 5 + index * 5 % 12, 8 + index % 7, 5 + index * 4 % 15
        inputs.write_workbook(path, inputs.generate_elicitation(*sizes, seed=index))
    return paths


def compare_start_up(directory: Path) -> Iterator[list[str]]:
    studies = write_studies(directory / "single", 7)
    pairs = [
        (time_python(*RUN, x, "-o", directory / x.stem), time_python("-c", IMPORTS))
        for x in studies
    ]
    duration, baseline = map(median, zip(*pairs, strict=True))
    job = "`sejxl run` on one study (median of 7), against importing its libraries"
    yield [
        job,
        format_seconds(duration),
        format_seconds(baseline),
        f"{duration / baseline:.2f} times as long",
    ]


def compare_with_release(directory: Path) -> Iterator[list[str]]:
    if not (studies := REFERENCE_DATA.resolve() / "delft").is_dir():
        write_studies(studies := directory / "fifty", 50)
    # `python -m` imports sejxl from its working directory.
    checkouts, output = (ROOT, prepare_released_checkout()), directory / "out"
    durations: list[list[float]] = [[], []]
    for _ in range(2):
        for checkout, times in zip(checkouts, durations, strict=True):
            times.append(time_python(*RUN, studies, "-o", output, cwd=checkout))
            shutil.rmtree(output)
    duration, baseline = map(min, durations)
    job = f"`sejxl run` on 50 studies ({studies.name}), against the first release"
    yield [
        job,
        format_seconds(duration),
        format_seconds(baseline),
        f"{baseline / duration:.2f} times as fast",
    ]


def measure_scaling(directory: Path) -> Iterator[list[str]]:
    paths = write_studies(directory / "many", 100)
    for count in (10, 100):
        duration, peak = measure_command("run", *paths[:count], "-o", directory / f"out {count}")
        yield [f"`sejxl run`, {count} workbooks", format_seconds(duration), format_megabytes(peak)]


def main() -> None:
    for checkout in (ROOT, prepare_released_checkout()):
        compileall.compile_dir(checkout / "sejxl", quiet=1)  # as an installation does
    with tempfile.TemporaryDirectory() as name:
        rows = [*compare_start_up(Path(name)), *compare_with_release(Path(name))]
        print_table(["Job", "sejxl", "Reference", "Ratio"], rows)
        print_table(["Command", "Time", "Peak memory of a process"], measure_scaling(Path(name)))


if __name__ == "__main__":
    main()
