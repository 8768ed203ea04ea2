from fractions import Fraction
from math import comb, factorial

import numpy as np
import pytest

from sejxl.classical.numerics.meta_analysis import (
    compute_phi,
    compute_rank_correlations,
    run_percentile_tests,
)


@pytest.mark.parametrize(
    ("studies", "percentile"), [(1, 0.75), (4, 0.25), (50, 0.875), (200, 0.625)]
)
def test_the_exact_sum_test_is_irwin_hall_in_rational_arithmetic(studies, percentile):
    total = Fraction(percentile) * studies
    terms = ((-1) ** k * comb(studies, k) * (total - k) ** studies for k in range(int(total) + 1))
    expected = float(1 - sum(terms) / factorial(studies))
    result = run_percentile_tests(np.full(studies, percentile))[2]
    assert result.p_value == pytest.approx(expected, rel=1e-10, abs=0)


def test_a_half_is_no_success_and_the_ends_have_p_values():
    assert [t.p_value for t in run_percentile_tests(np.array([0.5, 0.5]))] == [1, 0.5, 0.5]
    assert run_percentile_tests(np.zeros(3))[2].p_value == 1
    assert run_percentile_tests(np.ones(3))[0].p_value == pytest.approx(1 / 8)


def test_a_trait_that_does_not_vary_has_no_correlation():
    percentiles = np.array([0.1, 0.6, 0.9])
    assert compute_rank_correlations(np.full(3, 10.0), percentiles, positive=True) == []
    assert compute_phi(np.array([3.0, 3, 7]), percentiles) == []
