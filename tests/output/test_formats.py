from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sejxl.output.axes import compute_axes
from sejxl.output.numbers import choose_common_format, format_number, get_number_format
from sejxl.output.report import Chart, Series


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.125, "0.00", "0.13"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.00", "0.00"),
        (-1234567.5, "#,##0", "-1,234,568"),
        (0.5666, "0.0%", "56.7%"),
        (7.47e12, "0.00E+00", "7.47E+12"),
        (9.999e-5, "0.0E+00", "1.0E-04"),
        (0, "0.00E+00", "0.00E+00"),
    ],
)
def test_numbers_are_rounded_half_up_as_in_excel(value, number_format, expected):
    assert format_number(value, number_format) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([726_811_251_397.0, 7.47e12], ["7.27E+11", "7.47E+12"]),
        ([0.00086, 0.0240], ["0.00086", "0.02400"]),
        ([100_000.1, 100_000.9], ["100,000.100", "100,000.900"]),
        ([-250.0, 4000.0], ["-250", "4000"]),
        ([1e-9, 5.0], ["1.00E-09", "5.00E+00"]),
    ],
)
def test_an_items_numbers_share_one_format(values, expected):
    assert [format_number(x, choose_common_format(values)) for x in values] == expected


def test_a_year_has_no_separator():
    assert {format_number(x, get_number_format(x)) for x in (1994, 1994.2)} == {"1994"}


def compute_x_axis(values, **options):
    return compute_axes(Chart("", "", "", [Series("", [0] * len(values), values)], **options))[0]


@given(st.lists(st.floats(1e-290, 1e290), min_size=1, max_size=4), st.booleans())
def test_an_axis_covers_its_values_with_enough_ticks(values, is_log):
    axis = compute_x_axis(values, log_x=is_log)
    tolerance = 1e-8 * (axis.low if axis.is_log else axis.high - axis.low)
    assert axis.low - tolerance <= min(values)
    assert max(values) <= axis.high * (1 + 1e-8)
    assert 3 <= len(axis.ticks) <= 11


def test_an_axis_stops_at_the_bounds():
    assert compute_x_axis([3, 93]).high == 100
    axis = compute_x_axis([3, 93], bounds=(2, 95))
    assert (axis.low, axis.high) == (2, 95)
    assert compute_x_axis([3, 93], bounds=(-inf, 95), log_x=True).ticks == [2, 5, 10, 20, 50]
