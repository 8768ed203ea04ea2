import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

import sejxl
from tests.dependence.samples import generate_matrices, label_matrix

ANSWERS = [
    ["expert", "item", "5%", "50%", "95%"],
    *(
        [expert, item, shift + 1, (shift + 3) * (n + 1), (shift + 9) * (n + 1) ** 2]
        for shift, expert in enumerate("AB")
        for n, item in enumerate(["S1", "S2", "X0", "X1", "X2", "X3"])
    ),
]
ITEMS = [
    ["item", "realisation", "scale"],
    *(["S1", 3.5], ["S2", 5], ["X0"], ["X1", None, "log"], ["X2"], ["X3"]),
]
DRAW_COUNT = 40_000


def call_sample(*arguments):
    return sejxl.call("SEJ_SAMPLE", ANSWERS, ITEMS, *arguments)


@pytest.mark.slow
@settings(max_examples=12)
@given(generate_matrices(3))
def test_samples_have_the_requested_rank_correlations_and_quantiles(rank):
    study = sejxl.from_tables({"answers": ANSWERS, "items": ITEMS}, method="global")
    order = ["X3", "x0", "X1"]
    draws = sejxl.sample(study, DRAW_COUNT, matrix=label_matrix(rank, order))
    expected = np.eye(4)
    expected[np.ix_([3, 0, 1], [3, 0, 1])] = rank
    assert_allclose(spearmanr(draws).statistic, expected, atol=4 / DRAW_COUNT**0.5)
    quantiles = sejxl.quantiles(study).set_index("item")
    for name, level in (("5%", 0.05), ("50%", 0.5), ("95%", 0.95)):
        below = (draws <= quantiles.loc[draws.columns, name]).mean()
        assert_allclose(below, level, atol=4 * (level * (1 - level) / DRAW_COUNT) ** 0.5)


def test_draws_repeat_and_a_larger_count_keeps_the_first():
    first_draws = call_sample(5)
    assert first_draws[0] == ["X0", "X1", "X2", "X3"]
    assert first_draws == call_sample("1000")[:6]
    assert first_draws != call_sample(5, None, None, [["random_seed", 1]])


def test_the_order_of_rows_and_of_the_matrix_changes_nothing():
    rank = np.array([[1, 0.5, 0.2], [0.5, 1, -0.3], [0.2, -0.3, 1]])
    reversed_matrix = label_matrix(rank[::-1, ::-1], ["X2", "X1", "X0"])
    answers, items = ([table[0], *table[:0:-1]] for table in (ANSWERS, ITEMS))
    assert sejxl.call("SEJ_SAMPLE", answers, items, 9, None, reversed_matrix) == call_sample(
        9, None, label_matrix(rank)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "count must be a whole number from 1, not 0"),
        ((2.5,), "count must be a whole number"),
        (("many",), "not a number"),
        ((10**7,), "more than the limit of 1,000,000"),
        (
            (5, None, label_matrix(np.eye(2), ["X0", "S1"])),
            "the matrix has S1, and the targets are X0",
        ),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    assert message in call_sample(*arguments)
