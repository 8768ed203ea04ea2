import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import factorial, rel_entr

from sejxl.classical.numerics.diagnostics import ACCURACY_TESTS, compute_diagnostics
from sejxl.classical.numerics.model import Model
from sejxl.classical.numerics.uniformity import run_ad_test, run_crps_test
from sejxl.classical.options import ClassicalOptions
from tests.classical.panels import make_panel, make_protocol_strategy
from tests.classical.reference_model import ReferenceModel

DEFAULTS = ClassicalOptions()


def test_counts_overconfidence_and_bias_of_a_worked_example():
    answers = [[[1, 2, 3]] * 5, [[np.nan] * 3] * 4 + [[1, 2, 3]]]
    result = compute_diagnostics(Model(make_panel(answers, [2, 2.5, 4, 5, np.nan]), DEFAULTS))
    assert result.counts.T.tolist() == [[0, 1, 1, 2], [0, 0, 0, 0]]
    assert_allclose(result.overconfidence, [0.4, np.nan])
    assert_allclose(result.location_bias, [0.25, np.nan])
    assert result.discrepancy.tolist() == [0, 0]


@given(make_protocol_strategy())
def test_discrepancy_is_the_information_relative_to_the_equal_weight_mixture(panel):
    reference, expected = ReferenceModel(panel), []
    for expert in reference.experts:
        divergences = []
        for item, edges in reference.get_expert_edges(expert).items():
            knots, mixture = reference.compute_mixture(item, lambda e, i: 1)
            expert_masses = np.diff(np.interp(knots, edges, reference.cumulative_levels[item]))
            support = expert_masses > 0
            divergences.append(rel_entr(expert_masses[support], np.diff(mixture)[support]).sum())
        expected.append(np.mean(divergences) if divergences else np.nan)
    result = compute_diagnostics(Model(panel, DEFAULTS))
    assert_allclose(result.discrepancy, expected, atol=1e-9)
    for p_values in result.accuracy.values():
        assert ((p_values >= 0) & (p_values <= 1)).tolist() == result.counts.any(axis=0).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ACCURACY_TESTS)
@pytest.mark.parametrize("seeds", [1, 4, 70])
def test_p_values_are_uniform_for_a_perfectly_calibrated_expert(name, seeds):
    experts = 1500
    positions = np.sort(np.random.default_rng(seeds).random((experts, seeds)))
    p_values = ACCURACY_TESTS[name](positions)
    for level in (0.05, 0.5, 0.9):
        error = 4 * np.sqrt(level * (1 - level) / experts)
        assert (p_values < level).mean() == pytest.approx(level, abs=error)


@pytest.mark.parametrize("seeds", [2, 3, 10, 21, 140, 141])
def test_ks_and_cvm_p_values_equal_scipys(seeds):
    exponents = np.geomspace(0.05, 20, 25)[:, None]
    positions = np.sort(np.random.default_rng(0).random((25, seeds)) ** exponents)
    positions[0] = (np.arange(seeds) + 0.5) / seeds
    expected = [stats.kstest(row, "uniform").pvalue for row in positions]
    assert_allclose(ACCURACY_TESTS["ks"](positions), expected, rtol=1e-8)
    expected = stats.cramervonmises(positions, "uniform", axis=1).pvalue.clip(0, 1)
    assert_allclose(ACCURACY_TESTS["cvm"](positions), expected, rtol=1e-9, atol=1e-13)


def test_crps_accuracy_is_the_volume_outside_a_ball_and_holds_far_into_the_tail():
    assert run_crps_test(np.array([[0.2, 0.5, 0.8]]))[0] == pytest.approx(
        1 - np.pi / 6 * 0.72**1.5, abs=1e-5
    )
    # Near the cube's far corner, what lies outside the ball is almost a simplex.
    seeds, deficit = 10, 0.2
    position = (1 + np.sqrt(1 - deficit / seeds)) / 2
    simplex = (deficit / 2) ** seeds / factorial(seeds) * np.exp(deficit / 2 * seeds / (seeds + 1))
    result = run_crps_test(np.full((1, seeds), position))[0]
    assert result == pytest.approx(simplex, rel=0.03, abs=0)


def test_anderson_darling_keeps_falling_and_takes_a_realisation_on_the_end_of_the_range():
    p_values = run_ad_test(np.outer([0.5, 0.1, 1e-2, 1e-4, 0], np.linspace(0.1, 1, 10)))
    assert (np.diff(p_values) < 0).all()
    assert p_values[3] < 1e-12
