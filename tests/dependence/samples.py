"""The reference networks, and strategies for invented ones."""

import json

import numpy as np
from hypothesis import strategies as st

from sejxl.dependence.numerics.network import Arc, Network, solve_network

ANSWER_KEYS = {
    "conditional": "conditional_rank_correlation",
    "rank": "rank_correlation",
    "cpe": "cpe",
    "rrc": "rrc",
}


def load_reference(reference_data, name):
    return json.loads((reference_data / "dependence" / f"{name}.json").read_text("utf-8"))


def make_names(count):
    return [f"X{index}" for index in range(count)]


def build_reference_network(case, method):
    """A reference network asked by one method; a ratio that is undefined is asked as a rank."""
    arcs = []
    for arc in case["arcs"]:
        used = "rank" if arc[ANSWER_KEYS[method]] is None else method
        arcs.append(Arc(f"X{arc['child']}", f"X{arc['parent']}", used, arc[ANSWER_KEYS[used]]))
    return Network(arcs, make_names(case["n"]))


@st.composite
def generate_networks(draw, sizes=(2, 6), max_correlation=0.9):
    """Networks of conditional rank correlations, none nearer to 0 than 0.05."""
    order = draw(st.permutations(make_names(draw(st.integers(*sizes)))))
    arcs = []
    for index, child in enumerate(order):
        for parent in draw(st.permutations(order[:index]))[: draw(st.integers(0, index))]:
            answer = draw(st.floats(0.05, max_correlation)) * draw(st.sampled_from([-1, 1]))
            arcs.append(Arc(child, parent, "conditional", answer))
    return Network(arcs, order)


def generate_matrices(size):
    return generate_networks((size, size)).map(
        lambda network: solve_network(network).correlations.select_variables(make_names(size))
    )


def make_equicorrelated(size, value):
    return np.where(np.eye(size), 1, value)


def label_matrix(rank, variables=None):
    variables = variables or make_names(len(rank))
    rows = np.asarray(rank).tolist()
    return [["", *variables], *([name, *row] for name, row in zip(variables, rows, strict=True))]


def stack_matrices(ranks, variables=None):
    """Matrices by expert, as the cells of a Matrices table."""
    blocks = {expert: label_matrix(rank, variables) for expert, rank in ranks.items()}
    header = ["expert", *next(iter(blocks.values()))[0]]
    return [header, *([expert, *row] for expert, rows in blocks.items() for row in rows[1:])]


def extract_numbers(cells):
    """A result without its header and its first column."""
    assert isinstance(cells, list), cells
    return np.array([row[1:] for row in cells[1:]], dtype=float)
