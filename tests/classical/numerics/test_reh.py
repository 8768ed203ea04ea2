from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sejxl.classical.numerics import reh
from sejxl.classical.numerics.model import Model
from sejxl.classical.numerics.reh import _select_periods, run_random_expert_test
from sejxl.classical.options import ClassicalOptions
from sejxl.core.errors import InputError, LimitError
from sejxl.core.progress import attach_listener
from tests.classical.panels import FIVE_LEVELS, THREE_LEVELS, generate_panel, make_panel

DEFAULTS = ClassicalOptions()


def compute_statistics(panel, options):
    scores = Model(panel, options).expert_scores
    return [
        value
        for x in (scores.combined, scores.calibration)
        for value in (x.max(), x.mean(), x.std(ddof=1), x.min())
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("experts", "seeds", "levels"),
    [(3, 4, THREE_LEVELS), (2, 8, FIVE_LEVELS), (4, 3, THREE_LEVELS)],
)
def test_scrambles_agree_with_full_enumeration(experts, seeds, levels):
    panel = generate_panel(experts, experts, seeds, 0, levels)
    options = ClassicalOptions(scrambles=200_000, calibration_power=0.8)
    enumerated = []
    for orders in product(permutations(range(experts)), repeat=seeds - 1):
        permuted = panel.answers[np.array([range(experts), *orders]).T, np.arange(seeds)]
        enumerated.append(compute_statistics(replace(panel, answers=permuted), options))
    enumerated, observed = np.array(enumerated), np.array(compute_statistics(panel, options))
    tie_mask = np.isclose(enumerated, observed, rtol=1e-9, atol=1e-15)
    below = ((enumerated < observed) & ~tie_mask).mean(axis=0)
    extreme = np.where(np.arange(8) % 4 == 3, below + tie_mask.mean(axis=0), 1 - below)

    test = run_random_expert_test(panel, options)
    error = 4 * 0.5 / np.sqrt(options.scrambles)
    assert_allclose(test.observed, observed, rtol=1e-12, atol=1e-15)
    assert_allclose(test.percentile, below, atol=error)
    assert_allclose(test.p_value, extreme, atol=error)


@pytest.mark.parametrize(
    ("expert_count", "seed_count", "batch_size"), [(2, 2, 1), (11, 12, 10_000), (50, 400, 2400)]
)
def test_two_scrambles_share_the_permutation_of_at_most_one_seed(
    expert_count, seed_count, batch_size
):
    periods = np.array(_select_periods(expert_count, seed_count, batch_size))
    shared_counts = (np.arange(1, batch_size)[:, None] % periods == 0).sum(axis=1)
    assert len(periods) == seed_count
    assert shared_counts.max(initial=0) <= 1


@pytest.mark.slow
def test_percentiles_have_the_binomial_standard_error():
    panel, scrambles = generate_panel(1, 8, 10, 0, alike=True), 2000
    options = [ClassicalOptions(scrambles=scrambles, random_seed=seed) for seed in range(400)]
    percentiles = np.array([run_random_expert_test(panel, x).percentile for x in options])
    mean = percentiles.mean(axis=0)
    assert_allclose(percentiles.std(axis=0), np.sqrt(mean * (1 - mean) / scrambles), rtol=0.15)


@pytest.mark.slow
def test_p_values_are_uniform_or_conservative_where_experts_truly_are_alike():
    studies = 400
    p_values = np.array(
        [
            run_random_expert_test(
                generate_panel(n, 6, 8, 0, alike=True),
                ClassicalOptions(scrambles=199, random_seed=n),
            ).p_value
            for n in range(studies)
        ]
    )
    for level in (0.05, 0.2, 0.5):
        error = 3 * np.sqrt(level * (1 - level) / studies)
        rejected = (p_values <= level).mean(axis=0)
        assert (rejected <= level + error).all()
        assert (rejected[:4] >= level - error).all()  # combined scores hardly ever tie


def test_counting_bins_without_the_table_gives_the_same_result(monkeypatch):
    panel, options = generate_panel(1, 7, 9, 0, FIVE_LEVELS), ClassicalOptions(scrambles=3000)
    with_table = run_random_expert_test(panel, options)
    monkeypatch.setattr(reh, "TABLE_BITS", 0)
    without_table = run_random_expert_test(panel, options)
    assert_array_equal(without_table.p_value, with_table.p_value)
    assert_allclose(without_table.scrambled_maxima, with_table.scrambled_maxima, rtol=1e-9)


def test_many_seeds_and_quantiles():
    panel = generate_panel(2, 4, 300, 0, tuple(np.arange(1, 20) / 20), alike=True)
    test = run_random_expert_test(panel, ClassicalOptions(scrambles=50))
    assert_allclose(test.observed, compute_statistics(panel, DEFAULTS), rtol=1e-9)


def test_identical_experts_tie_with_every_scramble():
    one = generate_panel(0, 1, 5, 0)
    test = run_random_expert_test(
        make_panel(one.answers.repeat(3, axis=0), one.realisations), DEFAULTS
    )
    assert (test.percentile == 0).all()
    assert (test.p_value == 1).all()


def test_experts_with_gaps_and_seeds_without_answers_take_no_part():
    panel = generate_panel(4, 5, 6, 1)
    panel.answers[2, 3] = panel.answers[:, 0] = np.nan
    reduced_panel = panel.select_subset(np.arange(5) != 2, np.arange(7) != 0)
    test = run_random_expert_test(panel, DEFAULTS)
    assert test.panel.experts == ("E1", "E2", "E4", "E5")
    assert_array_equal(test.p_value, run_random_expert_test(reduced_panel, DEFAULTS).p_value)


def test_the_random_seed_fixes_the_result_and_progress_is_reported():
    panel, progress_counts = generate_panel(4), []
    with attach_listener(
        lambda task, completed_count, total: progress_counts.append(completed_count)
    ):
        first = run_random_expert_test(panel, ClassicalOptions(scrambles=100_001))
    assert len(progress_counts) > 1
    assert progress_counts[-1] == 100_001
    repeated, other = (
        run_random_expert_test(panel, ClassicalOptions(scrambles=100_001, random_seed=seed))
        for seed in (0, 1)
    )
    assert_array_equal(repeated.percentile, first.percentile)
    assert (other.percentile != first.percentile).any()


@pytest.mark.parametrize("shape", [{"experts": 1}, {"seeds": 1}, {"seeds": 0}])
def test_too_small_a_study_is_refused(shape):
    with pytest.raises(InputError, match="at least 2 seeds and 2 experts"):
        run_random_expert_test(generate_panel(0, **shape), DEFAULTS)


def test_too_many_scrambles_are_refused_with_the_limit():
    with pytest.raises(LimitError, match=r"10,000,000 scrambles .* limit of 3,000,000"):
        run_random_expert_test(generate_panel(0, 100, 100), ClassicalOptions(scrambles=10**7))
