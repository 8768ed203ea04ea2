"""Significance tests of differences between groups of errors."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sejxl.core.arrays import Floats

_CONSTANT_TOLERANCE = 1e-12


class GroupStatistic(NamedTuple):
    test: str
    groups: str
    size: int
    statistic: float
    p_value: float = math.nan


def compare_groups(groups: Mapping[str, Floats]) -> Iterator[GroupStatistic]:
    """Yield each group's mean, one-way ANOVA, and Tukey's and the KS test for each pair.

    Tukey's statistic is the difference of the means. Undefined values are NaN.
    """
    for name, values in groups.items():
        yield GroupStatistic("mean", name, len(values), float(values.mean()))
    if len(groups) < 2:
        return
    from scipy import stats

    names, samples = list(groups), list(groups.values())
    combined = np.concatenate(samples)
    anova, tukey = (math.nan, math.nan), np.full((len(samples), len(samples)), math.nan)
    if max(map(np.ptp, samples)) > _CONSTANT_TOLERANCE * np.abs(combined).max():
        anova, tukey = stats.f_oneway(*samples), _compute_tukey_p_values(samples)
    yield GroupStatistic("anova", "all", len(combined), *anova)

    pairs = {
        (i, j): (f"{names[i]} vs {names[j]}", len(samples[i]) + len(samples[j]))
        for i, j in combinations(range(len(samples)), 2)
    }
    for (i, j), pair in pairs.items():
        yield GroupStatistic("tukey", *pair, samples[i].mean() - samples[j].mean(), tukey[i, j])
    for (i, j), pair in pairs.items():
        # scipy warns when it falls back on the asymptotic p-value.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            result = stats.ks_2samp(samples[i], samples[j])
        yield GroupStatistic("ks", *pair, *result)


def _compute_tukey_p_values(samples: Sequence[Floats]) -> Floats:
    from scipy import stats

    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() > 1:
        return stats.tukey_hsd(*samples).pvalue
    # tukey_hsd rejects a group of one value, for which the test is still defined.
    means, freedom = np.array([sample.mean() for sample in samples]), sizes.sum() - len(sizes)
    variance = sizes @ [sample.var() for sample in samples] / freedom
    ranges = abs(means - means[:, None]) / np.sqrt(variance / 2 * (1 / sizes + 1 / sizes[:, None]))
    return stats.studentized_range.sf(ranges, len(sizes), freedom)


def compute_trend(group: str, errors: Floats, parent_counts: Floats) -> GroupStatistic:
    """Return Pearson's correlation of arcs' errors with their numbers of earlier parents."""
    from scipy import stats

    if len(errors) < 3 or np.ptp(errors) < _CONSTANT_TOLERANCE or np.ptp(parent_counts) == 0:
        return GroupStatistic("trend", group, len(errors), math.nan)
    return GroupStatistic("trend", group, len(errors), *stats.pearsonr(errors, parent_counts))
