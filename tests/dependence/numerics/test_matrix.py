import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

from sejxl.dependence.numerics.matrix import (
    compute_spearman_matrix,
    find_conflicting_variables,
    is_definite,
    to_pearson,
)
from tests.dependence.samples import make_equicorrelated


def test_spearman_with_ties_against_scipy():
    data = np.random.default_rng(0).integers(0, 6, (40, 4)).astype(float)
    assert_allclose(compute_spearman_matrix(data), spearmanr(data).statistic, atol=1e-14)


def test_the_variables_in_conflict_are_found_among_others():
    rank = make_equicorrelated(7, 0.01)
    rank[np.ix_([1, 4, 5], [1, 4, 5])] = make_equicorrelated(3, -0.49)
    assert is_definite(rank)
    assert not is_definite(to_pearson(rank))
    assert find_conflicting_variables(to_pearson(rank)).tolist() == [1, 4, 5]
