from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sejxl.classical.numerics.ties import GAP_FRACTION, spread_ties
from tests.classical.panels import FIVE_LEVELS, make_panel


@pytest.mark.parametrize(
    ("answer", "bounds", "expected"),
    [
        ([0, 0, 10], {}, [-0.01, 0, 10]),
        ([0, 10, 10], {}, [0, 10, 10.01]),
        ([0, 0, 10], {"lower": 0}, [0, 0.01, 10]),
        ([0, 10, 10], {"upper": 10}, [0, 9.99, 10]),
        ([50, 50, 50], {}, [49.95, 50, 50.05]),
        ([0, 0, 0], {"lower": 0}, [0, 0.001, 0.002]),
        ([1, 1, 1000], {"log": True}, [1000**-0.001, 1, 1000]),
    ],
)
def test_equal_quantiles_step_away_from_the_median_or_the_bound(answer, bounds, expected):
    assert_allclose(spread_ties(make_panel([[answer]], [1], **bounds)).answers[0, 0], expected)


def test_ties_are_spread_at_an_items_own_levels_and_inside_the_limits():
    answers = [[[0, np.nan, 0, np.nan, 10], [5, 5, 6, 7, 8]]]
    limits = np.array([[[np.nan, np.nan], [4.9999, 9]]])
    panel = replace(make_panel(answers, [np.nan] * 2, FIVE_LEVELS), limits=limits)
    three_levels, five_levels = spread_ties(panel).answers[0]
    assert_allclose(three_levels, [-0.01, np.nan, 0, np.nan, 10])
    assert 4.9999 < five_levels[0] < five_levels[1] == 5


VALUES = st.sampled_from([1e-300, 1e-9, 1, 1 + 1e-12, 2, 1e15, 1e15 + 1])


@given(
    st.lists(st.lists(VALUES, min_size=5, max_size=5), min_size=1, max_size=3),
    st.booleans(),
    st.booleans(),
)
def test_answers_come_out_strictly_increasing_within_bounds_and_barely_moved(answers, log, bounded):
    original = np.sort(answers)[:, None]
    bounds = (
        {"lower": original.min(), "upper": 1e15 + 1} if bounded and original.min() < 1e15 else {}
    )
    panel = make_panel(original, [np.nan], FIVE_LEVELS, log, **bounds)
    spread = spread_ties(panel).answers
    assert (np.diff(spread) > 0).all()
    assert ((panel.lower <= spread) & (spread <= panel.upper)).all()
    untied = (np.diff(original) > 0).all(axis=2)
    assert_array_equal(spread[untied], original[untied])
    if log:
        original, spread = np.log(original), np.log(spread)
    span = np.ptp(original) or max(abs(original.max()), 1)
    assert np.abs(spread - original).max() <= 4.001 * GAP_FRACTION * span + 8 * np.spacing(
        abs(original).max()
    )
