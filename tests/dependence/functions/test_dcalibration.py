import random

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

import sejxl
from sejxl.dependence.numerics.matrix import to_pearson, to_rank
from tests.dependence.samples import (
    extract_numbers,
    label_matrix,
    load_reference,
    make_equicorrelated,
    make_names,
    stack_matrices,
)

REFERENCE = label_matrix(make_equicorrelated(3, 0.4))
SEEDS = stack_matrices(
    {name: make_equicorrelated(3, r) for name, r in (("A", 0.3), ("B", 0.55), ("C", -0.3))}
)
TARGETS = {"A": 0.2, "B": 0.8, "C": -0.5}


def make_targets(experts="ABC"):
    return stack_matrices(
        {name: make_equicorrelated(2, TARGETS[name]) for name in experts}, ["U", "V"]
    )


def compute_weights(*arguments):
    return extract_numbers(sejxl.call("SEJ_DCALIBRATION", REFERENCE, SEEDS, *arguments))[:, 2]


def test_the_papers_pool_through_cells(reference_data):
    paper = load_reference(reference_data, "paper_matrices")
    matrix_by_name = {name: matrix["rank_matrix"] for name, matrix in paper["matrices"].items()}
    variables = paper["graph"]["nodes"]
    reference = label_matrix(matrix_by_name["M1"], variables)
    estimates = stack_matrices(
        {"G": matrix_by_name["G_M1RRC"], "M": matrix_by_name["M_M1RRC"]}, variables
    )
    scores = sejxl.call("SEJ_DCALIBRATION", reference, estimates)
    assert scores[0] == ["expert", "distance", "d_calibration", "weight"]
    assert_allclose(extract_numbers(scores)[:, :2], [[0.13, 0.87], [0.25, 0.75]], atol=0.005)
    assert_allclose(extract_numbers(scores)[:, 2], paper["combination"]["weights"], atol=1e-9)
    pooled = sejxl.call("SEJ_POOL_CORRELATION", reference, estimates)
    assert pooled[0][1:] == variables
    assert_allclose(extract_numbers(pooled), matrix_by_name["Global_M1RRC"], rtol=0, atol=0.01)
    assert 1 - sejxl.call("SEJ_HELLINGER", reference, pooled) == pytest.approx(0.95, abs=0.005)
    result = sejxl.call("SEJ_BOOTSTRAP", reference, estimates, 300)[1]
    assert result[5:] == [False, pytest.approx(210, abs=12)]


def test_weights_by_method():
    scores = extract_numbers(sejxl.call("SEJ_DCALIBRATION", REFERENCE, SEEDS))[:, 1]
    assert_allclose(compute_weights([["method", "global"]]), scores / scores.sum())
    assert_allclose(compute_weights(), [*scores[:2] / scores[:2].sum(), 0])
    assert_allclose(compute_weights([["method", "global"], ["cutoff", scores[0]]]), [1, 0, 0])
    assert_allclose(compute_weights([["method", "equal"], ["cutoff", 0.99]]), 1 / 3)
    assert_allclose(compute_weights([["method", "item"]]), compute_weights([["method", "global"]]))
    assert_allclose(compute_weights([["method", "item_opt"]]), compute_weights())
    user_weights = [["expert", "weight"], ["A", 3], ["B", None], ["C", 1]]
    assert_allclose(compute_weights([["method", "user"]], user_weights), [0.75, 0, 0.25])
    assert "Experts table" in sejxl.call("SEJ_DCALIBRATION", REFERENCE, SEEDS, [["method", "user"]])
    methods = sejxl.call("SEJ_DCOMPARE", REFERENCE, SEEDS, None, user_weights)
    assert [(row[0], row[2]) for row in methods[1:]] == [
        *(("equal", 3), ("global", 3), ("global_opt", 2), ("user", 2))
    ]


def test_seed_weights_pool_the_target_models():
    expected = to_rank(compute_weights() @ to_pearson(np.array(list(TARGETS.values()))))
    pooled = sejxl.call("SEJ_POOL_CORRELATION", REFERENCE, SEEDS, make_targets())
    assert pooled[1] == ["U", 1, pytest.approx(expected)]
    both = [["model", *SEEDS[0]], *(["seed", *row] for row in SEEDS[1:])]
    both += [["model", *make_targets()[0]], *(["target", *row] for row in make_targets()[1:])]
    for choice in (None, "target", both):
        assert sejxl.call("SEJ_POOL_CORRELATION", REFERENCE, both, choice) == pooled
    seed = sejxl.call("SEJ_POOL_CORRELATION", REFERENCE, both, "seed")
    assert seed == sejxl.call("SEJ_POOL_CORRELATION", REFERENCE, SEEDS)


def test_the_weight_of_an_expert_without_a_target_model_goes_to_the_others():
    pooled = sejxl.call("SEJ_POOL_CORRELATION", REFERENCE, SEEDS, make_targets("BC"))
    assert pooled[1][2] == pytest.approx(0.8)
    assert "No expert who completed" in sejxl.call(
        "SEJ_POOL_CORRELATION", REFERENCE, SEEDS, make_targets("C")
    )


def test_unanswered_target_questions_do_not_give_the_seed_pool():
    arcs = [
        ["expert", "model", "child", "parent", "method", "answer"],
        ["A", "target", "V", "U", "rank"],
    ]
    result = sejxl.call("SEJ_POOL_CORRELATION", REFERENCE, arcs, None, None, None, None, SEEDS)
    assert result == "#SEJ No expert has completed a target model."


def test_only_stated_weights_pool_without_a_reference():
    assert "Reference" in sejxl.call("SEJ_POOL_CORRELATION", "none", make_targets())
    pooled = sejxl.call("SEJ_POOL_CORRELATION", "none", make_targets("A"), None, "equal")
    assert pooled[1][2] == pytest.approx(0.2)


def test_an_excluded_experts_errors_do_not_count():
    broken = [*SEEDS[:-1], ["C", "X2", 7, 7, 1]]
    exclusions = [["expert", "include"], ["C", "no"]]
    assert "between -1 and 1" in sejxl.call("SEJ_DCALIBRATION", REFERENCE, broken)
    result = sejxl.call("SEJ_DCALIBRATION", REFERENCE, broken, None, exclusions)
    assert result == sejxl.call("SEJ_DCALIBRATION", REFERENCE, SEEDS[:7])


def test_a_reference_of_observations_is_their_spearman_matrix():
    data = np.random.default_rng(0).integers(1, 6, (60, 3)).astype(float).cumsum(axis=1)
    rows = [[f"day {n}", *row[::-1], 7] for n, row in enumerate(data.tolist())]
    cells = [
        ["Gauge records"],
        ["date", *make_names(3)[::-1], "other"],
        *rows,
        ["day 61", 1, "n/a", 2],
    ]
    rows[1][0] = rows[0][-1]  # as if the first row were a matrix's header
    expected = sejxl.call("SEJ_DCALIBRATION", label_matrix(spearmanr(data).statistic), SEEDS)
    assert_allclose(
        extract_numbers(sejxl.call("SEJ_DCALIBRATION", cells, SEEDS)), extract_numbers(expected)
    )
    assert sejxl.call("SEJ_BOOTSTRAP", cells, SEEDS)[1][2] == 60
    study = sejxl.from_tables({"matrices": SEEDS, "observations": cells})
    assert sejxl.check(study)["problem"].tolist()[:1] == [
        "Rows with a missing value are left out: 1 of 61."
    ]


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (
            label_matrix(np.eye(3), ["X0", "X1", "X3"]),
            "do not match those of the reference: this one has X2 but lacks X3.",
        ),
        ([["X0", "X1"], [1, 2], [2, 3], [3, 1]], "no column is headed X2"),
        (
            [make_names(3), [1, 2, 3], [2, 3, 1]],
            "2 complete rows cannot determine the dependence of 3 variables",
        ),
        ([make_names(3), *([n, n % 3, 5] for n in range(9))], "X2 is constant"),
        (
            [make_names(3), *([n, n % 3, n**2] for n in range(9))],
            "singular: by the correlations among X0 and X2",
        ),
        (SEEDS, "one matrix is needed here, not 3"),
    ],
)
def test_a_reference_that_does_not_fit_is_refused(reference, message):
    assert message in sejxl.call("SEJ_DCALIBRATION", reference, SEEDS)


@pytest.mark.parametrize(
    ("setting", "message"),
    [(["cutoff", 0.99], "No expert reaches 0.99"), (["sample_size", 4], "above the 4 variables")],
)
def test_the_check_finds_settings_that_the_tables_cannot_meet(setting, message):
    tables = stack_matrices({"A": make_equicorrelated(4, 0.5)}), label_matrix(np.eye(4))
    rows = sejxl.call("SEJ_CHECK", None, None, [setting], None, None, *tables)
    assert rows[1][0] == "error"
    assert message in rows[1][2]


def test_a_model_that_is_given_twice_is_refused():
    assert "also at" in sejxl.call("SEJ_DCALIBRATION", REFERENCE, SEEDS, None, None, SEEDS)


@pytest.mark.parametrize("name", ["SEJ_DCALIBRATION", "SEJ_POOL_CORRELATION", "SEJ_BOOTSTRAP"])
def test_row_order_changes_nothing(name):
    shuffled = [SEEDS[0], *random.Random(1).sample(SEEDS[1:], 9)]
    assert sejxl.call(name, [REFERENCE[0], *REFERENCE[:0:-1]], shuffled) == sejxl.call(
        name, REFERENCE, SEEDS
    )
