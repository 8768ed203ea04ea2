"""What the benchmarks share: reference data, the peers' environments, timing and printing."""

import json
import os
import subprocess
import sys
import time
import tracemalloc
import venv
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

BENCHMARKS_DIRECTORY = Path(__file__).parent
REFERENCE_DATA = Path(
    os.environ.get("SEJXL_REFERENCE_DATA", BENCHMARKS_DIRECTORY.parents[1] / "shared" / "data")
)
PEERS = Path(os.environ.get("SEJXL_PEERS", BENCHMARKS_DIRECTORY / ".peers"))
FIRST_RELEASE = "3e483f7"
PEER_PACKAGES = ("anduryl==1.2.2", "py-banshee==1.1.2", "numpy<2", "pydantic<2")


def prepare_peer_python(packages: Sequence[str] = PEER_PACKAGES) -> Path:
    """Return the Python of an environment for these peers, whose requirements differ from ours."""
    directory = PEERS / packages[0].partition("=")[0]
    python = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(directory, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    return python


def prepare_released_checkout() -> Path:
    """Return a directory with the first release's source, taken from git history."""
    directory = PEERS / FIRST_RELEASE
    if not directory.exists():
        command = [
            "git",
            "-C",
            BENCHMARKS_DIRECTORY.parent,
            "archive",
            "--format=zip",
            FIRST_RELEASE,
        ]
        ZipFile(BytesIO(subprocess.check_output(command))).extractall(directory)
    return directory


def run_peer(script: str, request: object, packages: Sequence[str] = PEER_PACKAGES) -> Any:
    """Run a script of `benchmarks/peers`, which reads JSON and prints JSON as its last line."""
    process = subprocess.run(
        [prepare_peer_python(packages), BENCHMARKS_DIRECTORY / "peers" / script],
        input=json.dumps(request),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(process.stdout.splitlines()[-1])


def measure_time(job: Callable[[], object], repeat_count: int = 3) -> float:
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def format_seconds(duration: float) -> str:
    return f"{duration * 1000:.3g} ms" if duration < 0.9995 else f"{duration:,.1f} s"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def format_megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 1e7 else f"{size / 1e6:.1f} MB"


def measure_allocation(job: Callable[[], object]) -> int:
    """The most memory that a job holds at once, in bytes."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure_command(*arguments: object, cwd: Path | None = None) -> tuple[float, int]:
    """The time of a sejxl command, and the peak memory of its largest process. Needs Linux."""
    # A child's peak starts at its parent's size, so a small process stands in between.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command_line = [
        sys.executable,
        "-c",
        launcher,
        sys.executable,
        "-m",
        "sejxl",
        *map(str, arguments),
    ]
    duration, kilobytes = subprocess.run(
        command_line, stdout=subprocess.PIPE, check=True, cwd=cwd
    ).stdout.split()
    return float(duration), int(kilobytes) * 1024
