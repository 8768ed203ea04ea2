import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

import sejxl
from tests.classical.panels import generate_panel, make_panel_strategy, read_delft_study, to_tables

ANSWERS = [
    ["expert", "item", "5%", "50%", "95%", "realisation"],
    ["A", "S1", 1, 2, 3, 2.5],
    ["A", "T1", 10, 20, 30, None],
    ["B", "S1", 4, 5, 6, 2.5],
    ["B", "T1", 30, 40, 50, None],
    ["B", "expert", 1, 2, 3, None],
]


def test_excaliburs_printouts_are_reproduced(reference_data):
    printed = pd.read_csv(reference_data / "classical/excalibur_scores.csv", dtype={"name": str})
    printed = printed[printed["reproduced"] == 1]
    assert len(printed) == 709
    columns = ["calibration", "information", "information_all"]
    for name, rows in printed.groupby("study"):
        study = read_delft_study(reference_data, name)
        actual = pd.concat(
            [sejxl.scores(study).set_index("expert"), sejxl.compare(study).set_index("method")]
        ).loc[rows["name"], columns]
        printed_mask = rows[columns].notna().to_numpy()
        assert_allclose(
            actual.to_numpy()[printed_mask],
            rows[columns].to_numpy()[printed_mask],
            0.005,
            1e-12,
            err_msg=name,
        )


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("SEJ_SCORES", "expert seeds calibration information information_all combined"),
        ("SEJ_WEIGHTS", "expert calibration information combined weight"),
        ("SEJ_COMPARE", "method cutoff calibration information information_all combined"),
        ("SEJ_QUANTILES", "item 5% 50% 95%"),
    ],
)
def test_columns(name, header):
    assert sejxl.call(name, ANSWERS)[0] == header.split()


@pytest.mark.slow
@settings(max_examples=10)
@given(make_panel_strategy(experts=(2, 5), seeds=(2, 5)))
def test_row_order_changes_no_result(panel):
    answers, items, _ = to_tables(panel)
    shuffled = [[t[0], *random.Random(0).sample(t[1:], len(t) - 1)] for t in (answers, items)]
    for name in (
        "SCORES",
        "WEIGHTS",
        "COMPARE",
        "QUANTILES",
        "REH",
        "ROBUSTNESS",
        "CROSSVAL",
        "DIAGNOSE",
    ):
        assert sejxl.call(f"SEJ_{name}", *shuffled) == sejxl.call(f"SEJ_{name}", answers, items)


def test_item_weights_have_a_column_per_item_and_no_two_columns_share_a_name():
    header, a, b = sejxl.call("SEJ_WEIGHTS", ANSWERS, None, "item")
    assert header[4:] == ["item expert", "S1", "T1"]
    assert (a[4], b[4]) == (0, 1)
    assert a[6] + b[6] == pytest.approx(1)


def test_an_item_that_nobody_with_weight_answered_is_blank_and_named():
    cutoff = [["cutoff", 0.5]]
    assert sejxl.call("SEJ_QUANTILES", ANSWERS, None, "global", None, cutoff)[1] == [
        "expert",
        "",
        "",
        "",
    ]
    assert [row[4] for row in sejxl.call("SEJ_WEIGHTS", ANSWERS, None, "item", cutoff)[1:]] == [
        "",
        "",
    ]
    assert "Nobody with weight" in sejxl.call("SEJ_CDF", ANSWERS, None, "expert", 1, None, cutoff)
    assert "Item expert" in [row[1] for row in sejxl.call("SEJ_CHECK", ANSWERS, None, cutoff)]


def test_pooling_mixes_distributions_at_any_level():
    header, *rows = sejxl.call("SEJ_QUANTILES", ANSWERS, None, "equal", "2.5% 50%")
    assert header == ["item", "2.5%", "50%"]
    # T1's range is 6 to 54, and B has 5% of the way up to 30.
    assert rows[2] == ["T1", pytest.approx(6 + 0.05 / (0.05 / 4 + 0.05 / 24)), pytest.approx(30)]


def test_the_distribution_function_has_the_shape_of_its_values():
    result = sejxl.call("SEJ_CDF", ANSWERS, None, "t1", [[0, 30], [None, 99]], "equal")
    assert result == [[0, pytest.approx(0.5)], ["", 1]]
    assert sejxl.call("SEJ_CDF", ANSWERS, None, "T1", 30, "equal") == pytest.approx(0.5)
    assert 'no item T11. Did you mean "T1"' in sejxl.call("SEJ_CDF", ANSWERS, None, "T11", 1)


def test_user_weights_are_compared_only_where_given():
    answers, items, experts = to_tables(generate_panel(0))
    assert sejxl.call("SEJ_COMPARE", answers, items)[-1][0] == "item_opt"
    assert sejxl.call("SEJ_COMPARE", answers, items, None, experts)[-1][0] == "user"
    user_weights = np.array([row[1] for row in experts[1:]])
    result = sejxl.call("SEJ_WEIGHTS", answers, items, "user", None, experts)
    assert_allclose([row[-1] for row in result[1:]], user_weights / user_weights.sum())
    assert "weight column" in sejxl.call("SEJ_WEIGHTS", answers, items, "user")
