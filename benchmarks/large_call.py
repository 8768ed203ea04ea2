"""`sejxl run` on a million marks, against the first release."""

import csv
import tempfile
from pathlib import Path

from benchmarks.harness import (
    BENCHMARKS_DIRECTORY,
    format_megabytes,
    format_seconds,
    measure_command,
    prepare_released_checkout,
    print_table,
)
from benchmarks.ranking import simulate_rows


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        path, rows = Path(directory, "call.csv"), simulate_rows(286_000, 125_000)
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        # `python -m` imports sejxl from its working directory.
        (duration, peak), (baseline, baseline_peak) = (
            measure_command("run", path, "--set", "best=high", "-o", path.with_name(x.name), cwd=x)
            for x in (BENCHMARKS_DIRECTORY.parent, prepare_released_checkout())
        )
    row = [
        f"`sejxl run`, {len(rows) - 1:,} marks",
        f"{format_seconds(duration)}, {format_megabytes(peak)}",
        f"{format_seconds(baseline)}, {format_megabytes(baseline_peak)}",
        f"{baseline / duration:.1f}",
    ]
    print_table(["Job", "sejxl", "First release", "Times faster"], [row])


if __name__ == "__main__":
    main()
