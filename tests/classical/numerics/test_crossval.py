from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sejxl.classical.numerics import subsets
from sejxl.classical.numerics.crossval import get_main_training_size, run_cross_validation
from sejxl.classical.numerics.model import Model
from sejxl.classical.options import ClassicalOptions
from sejxl.core.errors import InputError, LimitError
from tests.classical.panels import (
    ALL_METHODS,
    generate_panel,
    make_protocol_strategy,
)
from tests.classical.reference_model import ReferenceModel

DEFAULTS = ClassicalOptions()


@settings(max_examples=80)
@given(
    make_protocol_strategy(experts=(1, 4), seeds=(2, 5)),
    st.sampled_from(ALL_METHODS),
    st.integers(1, 4),
    st.sampled_from([0, 0.3]),
)
def test_cross_validation_follows_the_definition(panel, method, size, cutoff):
    reference = ReferenceModel(panel, power=0.9)
    size, equal = min(size, len(reference.seeds) - 1), reference.pool_quantiles(lambda e, i: 1)
    rows = []
    for training in combinations(reference.seeds, size):
        test = [i for i in reference.seeds if i not in training]
        weighted_scores = reference.score_answers(
            reference.pool_quantiles(reference.fit_weights(method, training, cutoff)), test
        )[:2]
        equal_scores = reference.score_answers(equal, test)[:2]
        win = np.prod(weighted_scores) > np.prod(equal_scores) * (1 + 1e-9)
        rows.append(
            [*weighted_scores, np.prod(weighted_scores), *equal_scores, np.prod(equal_scores), win]
        )
    used = [row for row in rows if not np.isnan(row[0])]

    options = ClassicalOptions(method=method, cutoff=cutoff, calibration_power=0.9)
    (result,) = run_cross_validation(Model(panel, options), [size])
    assert (result.split_count, result.skipped_count) == (len(used), len(rows) - len(used))
    expected = np.mean(used, axis=0) if used else np.nan
    assert_allclose([*result.weighted, *result.equal, result.win_rate], expected, rtol=1e-8)


def test_chunks_change_nothing(monkeypatch):
    model = Model(generate_panel(2, 7, 9, gaps=0.1), DEFAULTS)
    unchunked = run_cross_validation(model, [3, 7])
    monkeypatch.setattr(subsets, "CHUNK_CELLS", 1000)
    for before, after in zip(unchunked, run_cross_validation(model, [3, 7]), strict=True):
        assert (after.split_count, after.win_rate) == (before.split_count, before.win_rate)
        assert_allclose(after.weighted, before.weighted)


def test_a_sample_of_the_splits_is_seeded_marked_and_close_to_all_of_them():
    model = Model(generate_panel(2, 5, 16), DEFAULTS)
    (exhaustive,), (sample,), (repeated,) = (
        run_cross_validation(model, [8], max_exact_splits=n) for n in (12870, 5000, 5000)
    )
    assert (
        exhaustive.split_count,
        exhaustive.is_sampled,
        sample.split_count,
        sample.is_sampled,
    ) == (
        12870,
        False,
        5000,
        True,
    )
    assert_array_equal(repeated.weighted, sample.weighted)
    assert sample.win_rate == pytest.approx(exhaustive.win_rate, abs=4 * 0.5 / 5000**0.5)


@pytest.mark.parametrize(("seeds", "training"), [(2, 1), (3, 2), (7, 6), (12, 10), (17, 14)])
def test_the_default_is_four_fifths_with_a_seed_left_to_test(seeds, training):
    assert get_main_training_size(Model(generate_panel(0, seeds=seeds), DEFAULTS)) == training


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="from 1 to 5, not 6"):
        run_cross_validation(Model(generate_panel(0), DEFAULTS), [6])
    with pytest.raises(InputError, match="at least 2 seeds"):
        run_cross_validation(Model(generate_panel(0, seeds=1), DEFAULTS), [])
    with pytest.raises(LimitError, match=r"1,048,574 splits for 300 experts .* limit of"):
        run_cross_validation(Model(generate_panel(0, 300, 20), DEFAULTS), range(1, 20))
