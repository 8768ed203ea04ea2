import math

import numpy as np
import pytest
from scipy import stats

from sejxl.dependence.numerics.comparison import compare_groups, compute_trend
from tests.dependence.samples import load_reference


def test_the_papers_table_2(reference_data):
    table = load_reference(reference_data, "paper_matrices")["table2"]
    groups = {name: np.array(list(values.values())) for name, values in table["d_h"].items()}
    outcomes = list(compare_groups(groups))
    means = {row.groups: row.statistic for row in outcomes if row.test == "mean"}
    assert means == pytest.approx(table["computed_means"])
    (anova,) = (row for row in outcomes if row.test == "anova")
    assert anova[3:] == pytest.approx((table["anova"]["F"], table["anova"]["p"]), rel=1e-9)
    smallest = min(row.p_value for row in outcomes if row.test == "tukey")
    assert smallest == pytest.approx(table["tukey_smallest_p"], rel=1e-6)


def test_unequal_groups_against_scipy():
    rng = np.random.default_rng(0)
    a, b, c = rng.random(5), rng.random(9) + 0.3, rng.random(14)
    results = {row[:2]: row[3:] for row in compare_groups({"a": a, "b": b, "c": c})}
    assert results["anova", "all"] == pytest.approx(tuple(stats.f_oneway(a, b, c)))
    tukey = stats.tukey_hsd(a, b, c)
    assert results["tukey", "b vs c"] == pytest.approx((tukey.statistic[1, 2], tukey.pvalue[1, 2]))
    assert results["ks", "a vs c"] == pytest.approx(tuple(stats.ks_2samp(a, c)))
    parent_counts = np.arange(14.0) % 3
    assert compute_trend("c", c, parent_counts)[3:] == pytest.approx(
        tuple(stats.pearsonr(c, parent_counts))
    )


def test_tukey_with_a_group_of_one_value_equals_the_t_test_of_two_groups():
    single, other = np.array([0.9]), np.array([0.1, 0.4, 0.2, 0.3])
    (tukey,) = (row for row in compare_groups({"a": single, "b": other}) if row.test == "tukey")
    assert tukey.p_value == pytest.approx(stats.ttest_ind(single, other).pvalue)


def test_groups_without_spread_have_no_p_value():
    outcomes = compare_groups({"a": np.array([0.1]), "b": np.array([0.3, 0.3, 0.3])})
    assert all(math.isnan(row.p_value) for row in outcomes if row.test != "ks")
