import pytest
from scipy import stats

import sejxl

LEVELS = (0.05, 0.5, 0.95)
# By item: its family, min, max and quantiles.
CASES = {
    "A": ("normal", None, None, stats.norm(-1994.3, 0.002).ppf(LEVELS)),
    "B": ("t", None, None, stats.t(3, -5, 2).ppf([0.05, 0.5, 0.95])),
    "C": ("lognormal", -10, None, stats.lognorm(0.8, -10, 30).ppf(LEVELS)),
    "D": ("gamma", 0, None, stats.gamma(0.7, 0, 2e-9).ppf(LEVELS)),
    "E": ("beta", -5, 100, stats.beta(2, 9, -5, 105).ppf(LEVELS)),
    "F": ("mirror_gamma", None, 7, 7 - stats.gamma(3).isf(LEVELS)),
    "G": ("mirror_lognormal", None, -1, -1 - stats.lognorm(1).isf(LEVELS)),
}
ANSWERS = [["expert", "item", *LEVELS], *(["X", item, *x[3].tolist()] for item, x in CASES.items())]
ITEMS = [["item", "min", "max"], *([item, *x[1:3]] for item, x in CASES.items())]


def call_distribution(family=None):
    return sejxl.call("SEJ_DISTRIBUTION", ANSWERS, ITEMS, family, "equal")


def test_the_default_family_fits_the_bounds():
    header, *rows = call_distribution()
    assert header == [
        "item",
        "family",
        "parameter_1",
        "parameter_2",
        "parameter_3",
        "sum_of_squares",
        "formula",
    ]
    assert [row[1] for row in rows[2:]] == [x[0] for x in list(CASES.values())[2:]]
    assert rows[3][6] == "GAMMA.INV(RAND(),0.7,2E-09)"
    assert call_distribution("T")[2][2:5] == pytest.approx([-5, 2, 3])


def test_a_log_item_stays_positive():
    answers = [ANSWERS[0], ["X", "A", 1, 10, 100]]
    row = sejxl.call("SEJ_DISTRIBUTION", answers, [["item", "scale"], ["A", "log"]], None, "equal")[
        1
    ]
    assert row[6] == "LOGNORM.INV(RAND(),2.302585,1.399872)"


def test_a_family_needs_its_bounds_and_a_known_name():
    assert [row[1] for row in call_distribution("beta")[1:]] == [""] * 4 + ["beta", "beta", ""]
    assert "must be best, normal" in call_distribution("weibull")
    assert "beta needs a min and a max" in sejxl.call(
        "SEJ_DISTRIBUTION", ANSWERS, None, "beta", "equal"
    )


@pytest.mark.slow
def test_libreoffice_calculates_the_fitted_quantiles_from_the_formulas(libreoffice):
    formulas = [call_distribution(x[0])[row][6] for row, x in enumerate(CASES.values(), 1)]
    with libreoffice.open() as book:
        for formula, (*_, quantiles) in zip(formulas, CASES.values(), strict=True):
            for level, expected in zip(LEVELS, quantiles, strict=True):
                book.enter("A1", "=" + formula.replace("RAND()", str(level)).replace(",", ";"))
                assert book.get("A1")[0][0] == pytest.approx(
                    expected, abs=1e-5 * (quantiles[2] - quantiles[0])
                )
