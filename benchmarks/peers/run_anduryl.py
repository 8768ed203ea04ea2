"""Times Anduryl on one EXCALIBUR study at a time. Runs in the peers' environment.

Reading the files is never timed. Prints, for each study, the seconds for the five decision makers,
for scoring one scrambled panel, and for one subset of the seeds with an optimised cut-off.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import anduryl
import numpy as np

OVERSHOOT = 0.1
# The weights, and the cut-off; None optimises it.
DECISION_MAKERS = (("equal", 0.0), ("global", 0.0), ("global", None), ("item", 0.0), ("item", None))
SCRAMBLES = 20


def load_project(files: list[str], *, targets: bool = True) -> Any:
    project = anduryl.Project()
    project.io.load_excalibur(*files)
    for item, seed in list(zip(project.items.ids, project.items.get_idx("seed"), strict=True)):
        if not (seed or targets):
            project.items.remove_item(item)
    return project


def measure_time(run_job: Callable[[], object]) -> float:
    start = time.perf_counter()
    run_job()
    return time.perf_counter() - start


def time_decision_makers(project: Any) -> float:
    def run_job() -> None:
        for weights, cutoff in DECISION_MAKERS:
            project.calculate_decision_maker(weights, OVERSHOOT, "DM", alpha=cutoff, overwrite=True)

    return min(measure_time(run_job) for _ in range(2))


def time_scramble(project: Any) -> float:
    """Only the rescoring is timed, not the shuffle."""
    answers, rng = project.assessments.array, np.random.default_rng(0)
    times = []
    for _ in range(SCRAMBLES):
        for item in range(answers.shape[2]):
            answers[:, :, item] = rng.permutation(answers[:, :, item])
        times.append(measure_time(lambda: project.experts.calculate_weights(OVERSHOOT, 0.0, 1.0)))
    return float(np.median(times))


def time_subset(project: Any) -> float:
    duration = measure_time(
        lambda: project.calculate_item_robustness("global", OVERSHOOT, 1, alpha=None)
    )
    return duration / len(project.main_results.item_robustness)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    results = [
        {
            "compare": time_decision_makers(load_project(files)),
            "scramble": time_scramble(load_project(files, targets=False)),
            "subset": time_subset(load_project(files)),
        }
        for files in json.load(sys.stdin)
    ]
    print(json.dumps(results))
