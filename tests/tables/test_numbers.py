import datetime
from math import isnan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sejxl.tables.numbers import read_numbers


def read(*cells, separator=""):
    numbers = read_numbers([cells], separator)
    return numbers.faults[0].text if numbers.faults else numbers.values[0, 0]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("12", 12),
        (" 12.5 ", 12.5),
        ("12,5", 12.5),
        (",5", 0.5),
        ("12.", 12),
        ("0,125", 0.125),
        ("1234,567", 1234.567),
        ("1.234", 1.234),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1,234,567", 1234567),
        ("1.234.567", 1234567),
        ("1 234", 1234),
        ("1\u00a0234,5", 1234.5),
        ("1\u202f234", 1234),
        ("1'234.5", 1234.5),
        ("12,34,567", 1234567),
        ("−3", -3),
        ("+3", 3),
        ("(3.5)", -3.5),
        ("1,5E-03", 0.0015),
        ("1.00000E+0004", 10000),
        ("7%", 0.07),
        ("12,5 %", 0.125),
        ("€ 1.200,50", 1200.5),
        ("-$5", -5),
        ("'42", 42),
        ("１２", 12),
        ("٣٫٥", 3.5),
    ],
)
def test_spellings(written, value):
    assert read(written) == value


@pytest.mark.parametrize("written", [None, "", "  ", "n/a", "N/A", "NA", "-", "–", float("nan")])
def test_no_value(written):
    assert isnan(read(written))


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("1,234", "For 1234, add"),
        ("about 5", "not a number"),
        ("3-4", "not a number"),
        ("<5", "not a number"),
        ("1 2", "not a number"),
        ("1,2,3", "not a number"),
        ("10²", "not a number"),
        ("1_000", "not a number"),
        ("inf", "not a number"),
        (True, "not a number"),
        ("1e999", "too large"),
        (float("inf"), "too large"),
        (10**400, "too large"),
        ("#N/A", "error #N/A"),
        ("#SPILL!", "error #SPILL!"),
        (datetime.datetime(2024, 5, 1), "date"),
    ],
)
def test_faults(written, cause):
    assert cause in read(written)


def test_other_numbers_settle_an_ambiguous_one():
    assert read("1,234", "2,5") == 1.234
    assert read("1,234", "2.5") == 1234
    assert read("1.234", "2,5") == 1234
    assert "ambiguous" in read("1,234", "2,5", "2.5")


def test_a_point_before_three_digits_is_ambiguous_among_semicolons():
    assert "ambiguous" in read("1.500", "20", separator=";")
    assert "ambiguous" in read("1.500", "2.5", separator=";")
    assert read("1.500", "2.5", "0.25", separator=";") == 1.5


@given(st.floats(-1e100, 1e100))
def test_a_number_as_text_is_that_number(value):
    assert read(repr(value)) == value
    assert read(repr(value).replace(".", ","), "0,5") == value
