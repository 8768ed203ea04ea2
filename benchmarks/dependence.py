"""Dependence, beside py-banshee and scipy: `python -m benchmarks.dependence`."""

import json
import math
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import ndtr
from scipy.stats import multivariate_normal

import sejxl
from benchmarks.harness import (
    BENCHMARKS_DIRECTORY,
    format_seconds,
    measure_time,
    prepare_released_checkout,
    print_table,
    run_peer,
)
from sejxl.core.arrays import Floats
from sejxl.dependence.numerics.matrix import Correlations, to_rank
from sejxl.dependence.numerics.network import Arc, Network, compute_answers, solve_network
from sejxl.dependence.numerics.scales import Family

Row = list[object]
HEADER: Row = ["child", "parent", "method", "answer"]


def generate_arcs(nodes: int, max_parent_count: int, seed: int) -> list[Arc]:
    """Conditional rank correlations, each child having 1 to `most_parents` earlier parents."""
    rng = np.random.default_rng(seed)
    return [
        Arc(f"X{child}", f"X{parent}", "conditional", rng.uniform(-0.5, 0.5))
        for child in range(nodes)
        for parent in rng.permutation(child)[: rng.integers(1, max_parent_count + 1)]
    ]


def compute_matrix(arcs: list[Arc]) -> Correlations:
    correlations = solve_network(Network(arcs)).correlations
    assert correlations is not None
    return correlations


def compare_with_banshee() -> Iterator[Row]:
    for nodes, seed in ((6, 1), (6, 2), (20, 1), (50, 1), (50, 2)):
        arcs = generate_arcs(nodes, 10, seed)
        names = [f"X{node}" for node in range(nodes)]
        families = [[arc for arc in arcs if arc.child == name] for name in names]
        peer = run_peer(
            "run_banshee.py",
            {
                "parents": [[names.index(arc.parent) for arc in family] for family in families],
                "correlations": [[arc.answer for arc in family] for family in families],
                "repeats": 200 if nodes < 10 else 2,
            },
        )
        cells = [HEADER, *map(list, arcs)]
        kernel_seconds = measure_time(partial(compute_matrix, arcs), 200)
        call_seconds = measure_time(partial(sejxl.call, "SEJ_CORRELATION", cells), 200)
        yield [
            f"{nodes} nodes, {len(arcs)} arcs",
            format_seconds(peer["seconds"]),
            format_seconds(kernel_seconds),
            f"{peer['seconds'] / kernel_seconds:,.1f}",
            format_seconds(call_seconds),
            f"{peer['seconds'] / call_seconds:,.1f}",
            f"{np.abs(compute_matrix(arcs).select_variables(names) - peer['matrix']).max():.0e}",
        ]


def integrate_one_factor_orthant(loadings: Floats) -> float:
    """An independent reference: given the common factor, the variables are independent."""

    def evaluate_density(z: float) -> float:
        return math.exp(-z * z / 2) * ndtr(loadings * z / np.sqrt(1 - loadings**2)).prod()

    return quad(evaluate_density, -9, 9, epsabs=1e-15, epsrel=1e-12)[0] / math.sqrt(2 * math.pi)


def build_pending_family(pearson: Floats) -> Family:
    """The last variable as the child of the others, with all but its last arc fixed."""
    family = Family(pearson[:-1, :-1])
    for correlation in pearson[-1, :-2]:
        family.add_arc(family.compute_partial(correlation))
    return family


def invert_exceedance(pearson: Floats, probability: float) -> float:
    return build_pending_family(pearson).get_scale("cpe").to_partial(probability)


def invert_with_scipy(pearson: Floats, probability: float) -> float:
    """The same job, with scipy's default tolerances for the integral and 1e-7 for the root."""
    origin = np.zeros(len(pearson))
    condition = multivariate_normal.cdf(origin[:-1], cov=pearson[:-1, :-1])

    def compute_residual(partial_correlation: float) -> float:
        family = build_pending_family(pearson)
        family.add_arc(partial_correlation)
        joint = pearson.copy()
        joint[-1, -2] = joint[-2, -1] = family.pearson[-1]
        return multivariate_normal.cdf(origin, cov=joint) / condition - probability

    return brentq(compute_residual, -0.99, 0.99, xtol=1e-7)


def build_cpe_cells(pearson: Floats) -> list[Row]:
    """The whole network as cells, with the last arc asked as an exceedance probability."""
    names = tuple(f"X{node}" for node in range(len(pearson)))
    arcs = [
        Arc(child, parent, "rank", math.nan)
        for index, child in enumerate(names)
        for parent in names[:index]
    ]
    arcs[-1] = arcs[-1]._replace(method="cpe")
    answers = compute_answers(Correlations(names, to_rank(pearson)), Network(arcs))
    return [HEADER, *([*arc[:3], answer] for arc, answer in zip(arcs, answers, strict=True))]


def compare_with_scipy() -> Iterator[Row]:
    for seed in range(3):
        loadings = np.random.default_rng(seed).uniform(-0.4, 0.85, 6)
        pearson = np.where(np.eye(6), 1, np.outer(loadings, loadings))
        probability = integrate_one_factor_orthant(loadings) / integrate_one_factor_orthant(
            loadings[:-1]
        )
        reference = build_pending_family(pearson).compute_partial(pearson[-1, -2])
        kernel_seconds = measure_time(partial(invert_exceedance, pearson, probability), 50)
        call_seconds = measure_time(
            partial(sejxl.call, "SEJ_CORRELATION", build_cpe_cells(pearson)), 50
        )
        scipy_seconds = measure_time(partial(invert_with_scipy, pearson, probability))
        yield [
            f"five parents, case {seed + 1}",
            format_seconds(scipy_seconds),
            format_seconds(kernel_seconds),
            f"{scipy_seconds / kernel_seconds:,.0f}",
            format_seconds(call_seconds),
            f"{abs(invert_with_scipy(pearson, probability) - reference):.0e}",
            f"{abs(invert_exceedance(pearson, probability) - reference):.0e}",
        ]


def build_panel_cells(
    nodes: int, experts: int, *, is_graph_shared: bool = True
) -> tuple[list[Row], list[Row]]:
    """A reference, and a panel whose experts answer by exceedance probabilities or by ratios."""
    reference = generate_arcs(nodes, 5, 0)
    rng = np.random.default_rng(0)
    cells: list[Row] = [["expert", *HEADER]]
    for expert in range(experts):
        graph = reference if is_graph_shared else generate_arcs(nodes, 5, expert)
        perturbed = [arc._replace(answer=arc.answer + rng.normal(0, 0.08)) for arc in graph]
        questions = [arc._replace(method="cpe" if expert % 2 else "rrc") for arc in graph]
        answers = compute_answers(compute_matrix(perturbed), Network(questions))
        cells += [[f"E{expert}", *arc[:3], a] for arc, a in zip(questions, answers, strict=True)]
    return [HEADER, *map(list, reference)], cells


def time_cell_functions() -> Iterator[Row]:
    panels = [build_panel_cells(6, 7), build_panel_cells(6, 70), build_panel_cells(50, 48)]
    for name in ("SEJ_BOUNDS", "SEJ_QUESTIONS"):
        yield [name, *(time_call(name, arcs) for _, arcs in panels)]
    for name in ("SEJ_DCALIBRATION", "SEJ_POOL_CORRELATION", "SEJ_BOOTSTRAP", "SEJ_METHOD_TEST"):
        yield [name, *(time_call(name, *panel) for panel in panels)]


def time_call(name: str, *tables: list[Row]) -> str:
    def call_function() -> None:
        result = sejxl.call(name, *tables)
        assert isinstance(result, list), result

    return format_seconds(measure_time(call_function, 2))


_TIMING_SCRIPT = """
import json, sys, time, timeit, sejxl
for arguments in json.load(sys.stdin):
    assert isinstance(sejxl.call(*arguments), list)
    timer = timeit.Timer(lambda: sejxl.call(*arguments), timer=time.process_time)
    print(min(timer.repeat(3, 1)))
"""


def time_checkout(directory: Path, calls: list[list[object]]) -> list[float]:
    """Return each call's processor time, in a process that imports sejxl from `directory`."""
    output = subprocess.check_output(
        [sys.executable, "-c", _TIMING_SCRIPT], input=json.dumps(calls), cwd=directory, text=True
    )
    return list(map(float, output.split()))


def compare_with_release() -> Iterator[Row]:
    reference, shared = build_panel_cells(50, 48)
    separate = build_panel_cells(50, 48, is_graph_shared=False)[1]
    calls: dict[str, list[object]] = {
        "SEJ_BOUNDS": ["SEJ_BOUNDS", shared],
        "SEJ_DCALIBRATION": ["SEJ_DCALIBRATION", reference, shared],
        "SEJ_DCALIBRATION, a different graph for each expert": [
            "SEJ_DCALIBRATION",
            reference,
            separate,
        ],
        "SEJ_DCALIBRATION, from matrices": [
            "SEJ_DCALIBRATION",
            reference,
            sejxl.call("SEJ_CORRELATION", shared),
        ],
    }
    directories = prepare_released_checkout(), BENCHMARKS_DIRECTORY.parent
    released, current = (time_checkout(x, list(calls.values())) for x in directories)
    for name, before, after in zip(calls, released, current, strict=True):
        yield [name, format_seconds(before), format_seconds(after), f"{before / after:.1f}"]


def main() -> None:
    print_table(
        ["50 variables, 48 experts", "First release", "sejxl", "Times faster"],
        compare_with_release(),
    )
    print_table(
        [
            "Matrix",
            "py-banshee",
            "sejxl",
            "Times faster",
            "From cells",
            "Times faster",
            "Differ by",
        ],
        compare_with_banshee(),
    )
    print_table(
        [
            "Exceedance inversion",
            "scipy",
            "sejxl",
            "Times faster",
            "Whole network from cells",
            "scipy's error",
            "Our error",
        ],
        compare_with_scipy(),
    )
    print_table(
        [
            "sejxl.call",
            "6 variables, 7 experts",
            "6 variables, 70 experts",
            "50 variables, 48 experts",
        ],
        time_cell_functions(),
    )


if __name__ == "__main__":
    main()
