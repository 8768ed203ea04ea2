"""Tests of the Random Expert Hypothesis over many studies, from each study's percentile.

If the hypothesis holds, the percentiles are uniform. All tests are one-sided.
"""

from dataclasses import dataclass

import numpy as np

from sejxl.core.arrays import Floats

# The exact distribution of the sum takes time quadratic in the number of studies.
EXACT_SUM_STUDIES = 20_000


@dataclass(frozen=True)
class SignificanceTest:
    test: str
    statistic: float
    p_value: float


def run_percentile_tests(percentiles: Floats) -> list[SignificanceTest]:
    """Run the binomial test on the percentiles above 0.5, and two tests of their sum."""
    from scipy.stats import binom, irwinhall, norm

    count, total = len(percentiles), float(np.sort(percentiles).sum())
    above_half = int((percentiles > 0.5).sum())
    exact = irwinhall.sf(total, count) if count <= EXACT_SUM_STUDIES else np.nan
    return [
        SignificanceTest("binomial", above_half, float(binom.sf(above_half - 1, count, 0.5))),
        SignificanceTest("sum", total, float(norm.sf(total, count / 2, np.sqrt(count / 12)))),
        SignificanceTest("sum exact", total, float(exact)),
    ]


def compute_rank_correlations(
    covariate: Floats, percentiles: Floats, *, positive: bool
) -> list[SignificanceTest]:
    """Kendall's τ-b and Spearman's ρ; none with under 3 studies or where either never varies."""
    if len(covariate) < 3 or not np.ptp(covariate) or not np.ptp(percentiles):
        return []
    from scipy.stats import kendalltau, spearmanr

    alternative = "greater" if positive else "less"
    return [
        SignificanceTest(name, *map(float, test(covariate, percentiles, alternative=alternative)))
        for name, test in (("Kendall's tau-b", kendalltau), ("Spearman's rho", spearmanr))
    ]


def compute_phi(quantiles: Floats, percentiles: Floats) -> list[SignificanceTest]:
    """φ between asking five quantiles, not three, and a percentile above a half."""
    comparable_mask = np.isin(quantiles, (3, 5))
    has_five_levels, above_half = (
        quantiles[comparable_mask] == 5,
        percentiles[comparable_mask] > 0.5,
    )
    if len(set(has_five_levels)) < 2 or len(set(above_half)) < 2:
        return []
    return [SignificanceTest("phi", float(np.corrcoef(has_five_levels, above_half)[0, 1]), np.nan)]
