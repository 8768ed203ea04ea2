import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from sejxl.classical.numerics.shuffling import draw_permutations


@pytest.mark.parametrize("length", [2, 3, 6])
def test_every_order_is_equally_likely_and_independent_of_its_neighbour(length):
    orders = draw_permutations(np.random.default_rng(0), length, 100_001)
    counts = Counter(map(tuple, orders.T.tolist()))
    assert set(counts) == set(itertools.permutations(range(length)))
    assert chisquare(list(counts.values())).pvalue > 1e-3
    assert chisquare(np.bincount(orders[0, 1:] * length + orders[-1, :-1])).pvalue > 1e-3


@pytest.mark.parametrize("length", [48, 80, 81])
def test_in_long_permutations_every_entry_is_equally_likely_in_every_place(length):
    orders = draw_permutations(np.random.default_rng(0), length, 10_000).astype(int)
    assert (np.sort(orders, axis=0) == np.arange(length)[:, None]).all()
    cells = np.bincount((orders + length * np.arange(length)[:, None]).ravel())
    assert chisquare(cells).pvalue > 1e-3
