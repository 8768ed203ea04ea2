import json

import numpy as np
import pytest
from scipy import stats

from sejxl.classical.numerics.fitting import fit_quantiles

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def fit_one(levels, values, lower=-np.inf, upper=np.inf, family="best"):
    return fit_quantiles(
        np.array(levels),
        np.array([values], float),
        np.array([lower], float),
        np.array([upper], float),
        family,
    )


def build_distribution(family, first, second, lower, upper):
    return {
        "normal": lambda: stats.norm(first, second),
        "t": lambda: stats.t(3, first, second),
        "lognormal": lambda: stats.lognorm(second, lower, np.exp(first)),
        "gamma": lambda: stats.gamma(first, lower, 1 / second),
        "beta": lambda: stats.beta(first, second, lower, upper - lower),
    }[family]()


@pytest.mark.slow
def test_every_fit_of_shelf_is_matched_or_bettered(reference_data):
    cases = json.loads((reference_data / "classical" / "shelf_fits.json").read_text())
    assert cases
    for case in cases:
        bounds = [
            default if case[x] is None else case[x]
            for x, default in (("min", -np.inf), ("max", np.inf))
        ]
        for family, expected in case["fits"].items():
            fits = fit_one(case["levels"], case["values"], *bounds, family)
            cdf = build_distribution(family, *fits.parameters[0], *bounds).cdf(case["values"])
            actual = np.sum((cdf - case["levels"]) ** 2)
            assert actual == pytest.approx(fits.sum_of_squares[0], abs=1e-12)
            assert actual <= expected["sum_of_squares"] + 1e-12, (case["values"], family)


@pytest.mark.parametrize(
    ("family", "parameters", "lower", "upper"),
    [
        ("normal", (1e9, 0.01), -np.inf, np.inf),
        ("t", (-3, 2), -np.inf, np.inf),
        ("lognormal", (-20, 4), 0, np.inf),
        ("gamma", (0.2, 1e-6), 0, np.inf),
        ("gamma", (40, 3), -7, np.inf),
        ("beta", (0.4, 0.7), 10, 20),
        ("beta", (2, 3000), 0, 1),
    ],
)
def test_exact_quantiles_give_back_their_distribution(family, parameters, lower, upper):
    values = build_distribution(family, *parameters, lower, upper).ppf(LEVELS)
    fits = fit_one(LEVELS, values, lower, upper)
    assert fits.families == (family,)
    assert fits.parameters[0] == pytest.approx(parameters, rel=1e-4)


def test_an_item_with_only_a_max_is_mirrored():
    fits = fit_one(LEVELS, 100 - stats.gamma(2, scale=5).ppf(1 - LEVELS), upper=100)
    assert fits.families == ("mirror_gamma",)
    assert fits.parameters[0] == pytest.approx((2, 0.2))


def test_missing_levels_and_other_items_change_no_fit():
    values = np.array([[1, np.nan, 4, np.nan, 20], [np.nan] * 5, [0, 2, 3, 5, 90]])
    fits = fit_quantiles(LEVELS, values, np.zeros(3), np.full(3, np.inf))
    assert fits.parameters[0] == pytest.approx(
        fit_one(LEVELS[::2], [1, 4, 20], 0).parameters[0], rel=1e-5
    )
    assert fits.families[1] == ""
    assert fits.sum_of_squares[2] >= 0.05**2  # the quantile on the bound cannot be matched
