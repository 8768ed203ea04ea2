"""A small invented study, and a comparison of results as cells show them."""

import pytest

ANSWERS = [
    ["expert", "item", "5%", "50%", "95%", "realisation"],
    *(
        [expert, f"S{item}", 1.0 + bias, 5.0 + item + bias, 9.5 + 2 * item + bias, 4.25 + item]
        for expert, bias in (("A", 0), ("Zoë", 4))
        for item in range(6)
    ),
]


def assert_cells_equal(actual, expected):
    """Blanks may be None or empty text, and a single value may come as a block of one."""
    actual, expected = (rows if isinstance(rows, list) else [[rows]] for rows in (actual, expected))
    if actual and not isinstance(actual[0], list):  # Excel spills a one-dimensional array across
        actual = [actual]
    assert len(actual) == len(expected), f"{actual} instead of {expected}"
    for row, expected_row in zip(actual, expected, strict=True):
        cells, expected_row = (
            ["" if cell is None else cell for cell in each] for each in (row, expected_row)
        )
        close = [
            x if isinstance(x, str) else pytest.approx(float(x), 1e-12, 0) for x in expected_row
        ]
        assert cells == close, f"{cells} instead of {expected_row}"
