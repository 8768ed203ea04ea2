from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2

from sejxl.classical.numerics import pooling
from sejxl.classical.numerics.model import (
    METHODS,
    Model,
    collect_coverage_warnings,
    compute_pool_values,
)
from sejxl.classical.numerics.scores import compute_bin_masses, compute_calibration
from sejxl.classical.options import ClassicalOptions
from sejxl.core.errors import InputError
from tests.classical.panels import (
    ALL_METHODS,
    generate_panel,
    make_panel,
    make_panel_strategy,
    make_protocol_strategy,
)
from tests.classical.reference_model import ReferenceModel, invert_cdf

DEFAULTS = ClassicalOptions()
NAN = [np.nan] * 3


def stack_scores(scores):
    return np.column_stack([scores.calibration, scores.information, scores.information_all])


@pytest.mark.parametrize("quantiles", [1, 2, 3, 4, 5, 12, 25])
def test_calibration_is_scipys_chi_squared_tail_down_to_the_smallest(quantiles):
    masses = compute_bin_masses(np.arange(1, quantiles + 1) / (quantiles + 1))
    counts = np.zeros((quantiles + 1, 1))
    counts[0] = 7
    for size in (0.01, 1, 7, 30, 200):
        expected = chi2.sf(2 * size * np.log(quantiles + 1), quantiles)
        assert compute_calibration(counts, masses, size)[0] == pytest.approx(
            expected, rel=1e-10, abs=0
        )


@given(
    make_protocol_strategy(),
    st.sampled_from([0.1, 0.5]),
    st.sampled_from([1, 0.4]),
    st.sampled_from([0, 0.2]),
)
def test_scores_follow_the_definition(panel, overshoot, power, cutoff):
    reference = ReferenceModel(panel, overshoot, power)
    options = ClassicalOptions(overshoot=overshoot, calibration_power=power, cutoff=cutoff)
    model = Model(panel, options)
    experts = [
        reference.score_answers(reference.get_expert_edges(e), reference.seeds)
        for e in reference.experts
    ]
    assert_allclose(stack_scores(model.expert_scores), experts, rtol=1e-9)
    pooled = [
        reference.score_answers(
            reference.pool_quantiles(reference.fit_weights(m, reference.seeds, cutoff)),
            reference.seeds,
        )
        for m in ALL_METHODS
    ]
    assert_allclose(stack_scores(model.score_methods(ALL_METHODS)), pooled, rtol=1e-8)


@pytest.mark.parametrize("table_cells", [0, 10**9])
def test_the_search_for_a_cutoff_follows_the_definition_with_many_experts(monkeypatch, table_cells):
    monkeypatch.setattr(pooling, "TABLE_CELLS", table_cells)

    monkeypatch.setattr(pooling, "BLOCK_CELLS", 500)
    panel = generate_panel(3, experts=50, seeds=12, targets=1, gaps=0.02)
    reference = ReferenceModel(panel)
    expected = reference.score_answers(
        reference.pool_quantiles(reference.fit_weights("global_opt", reference.seeds)),
        reference.seeds,
    )
    assert_allclose(
        stack_scores(Model(panel, DEFAULTS).score_methods(("global_opt",)))[0], expected, rtol=1e-9
    )


@settings(max_examples=100)
@given(make_protocol_strategy(), st.sampled_from([x for x in ALL_METHODS if x != "erf"]))
def test_quantiles_the_distribution_function_and_its_inverse_follow_the_definition(panel, method):
    reference, options = ReferenceModel(panel), ClassicalOptions(method=method)
    model, levels = Model(panel, options), np.array([0.001, 0.05, 0.3, 0.5, 0.999])
    quantiles = model.compute_quantiles(method, levels)
    draws = compute_pool_values(panel, options, np.tile(levels[:, None], len(panel.items)))
    assert_allclose(draws.T, quantiles, rtol=1e-9, atol=1e-11)
    weight = reference.fit_weights(method, reference.seeds)
    truncated = ReferenceModel(panel, truncate=True)
    for item in reference.items:
        if (mixture := truncated.compute_mixture(item, weight)) is None:
            assert np.isnan(quantiles[item]).all()
            continue
        expected = invert_cdf(*mixture, levels)
        expected = np.exp(expected) if panel.log[item] else expected
        inside = (panel.lower[item] < expected) & (expected < panel.upper[item])
        clipped = expected.clip(panel.lower[item], panel.upper[item])
        assert_allclose(quantiles[item], clipped, rtol=1e-9, atol=1e-11)
        inside &= ~np.isclose(expected, panel.lower[item]) & ~np.isclose(
            expected, panel.upper[item]
        )
        assert_allclose(
            model.compute_cdf(method, item, expected[inside]), levels[inside], atol=1e-10
        )


@pytest.mark.slow
@given(make_panel_strategy(), st.sampled_from([1e-300, 1e-9, 0.3, 1e12]), st.sampled_from([0, 32]))
def test_a_change_of_units_changes_nothing(panel, factor, offset):
    shift = np.where(panel.log, 0, offset * factor)
    converted = replace(
        panel,
        answers=panel.answers * factor + shift[:, None],
        realisations=panel.realisations * factor + shift,
        lower=panel.lower * factor + shift,
        upper=panel.upper * factor + shift,
    )
    before, after = Model(panel, DEFAULTS), Model(converted, DEFAULTS)
    assert_allclose(
        stack_scores(after.expert_scores), stack_scores(before.expert_scores), rtol=1e-9
    )
    assert_allclose(
        stack_scores(after.score_methods(METHODS)),
        stack_scores(before.score_methods(METHODS)),
        rtol=1e-9,
    )
    for method in METHODS:
        assert_allclose(
            after.compute_mean_weights(method), before.compute_mean_weights(method), rtol=1e-9
        )


@given(make_panel_strategy(), st.sampled_from(METHODS))
def test_weights_sum_to_one(panel, method):
    model = Model(panel, DEFAULTS)
    assert model.compute_mean_weights(method).sum() == pytest.approx(1)
    by_item = model.get_weights(method).compute_shares(model.distributions)
    assert by_item.min() >= 0
    assert set(by_item.sum(axis=1).round(12).ravel()) <= {0, 1}


@given(make_panel_strategy())
def test_a_decision_maker_of_one_expert_is_exactly_that_expert(panel):
    single_expert_panel = replace(panel, user_weights=np.eye(len(panel.experts))[0])
    model = Model(single_expert_panel, DEFAULTS)
    assert_array_equal(
        stack_scores(model.score_methods(("user",)))[0], stack_scores(model.expert_scores)[0]
    )
    assert_array_equal(model.compute_quantiles("user", panel.levels), panel.answers[0])


@given(make_panel_strategy(experts=(1, 1)))
def test_a_decision_maker_of_identical_experts_has_their_scores(panel):
    copies = make_panel(
        panel.answers.repeat(3, axis=0),
        panel.realisations,
        panel.levels,
        panel.log,
        weights=[0.1, 0.7, 0.3],
    )
    model = Model(copies, DEFAULTS)
    assert_allclose(
        stack_scores(model.score_methods(METHODS)),
        stack_scores(model.expert_scores)[[0] * 6],
        rtol=1e-9,
    )


def test_a_realisation_on_a_quantile_is_in_the_lower_bin_and_one_ulp_above_is_not():
    answers = [[[0.1, 0.3, 7]] * 2] * 2
    model = Model(make_panel(answers, [0.3, 0.1 + 0.2], log=True), DEFAULTS)
    assert model.distributions.bins.tolist() == [[1, 1], [2, 2]]
    assert model.score_methods(("equal",)).calibration[0] == model.expert_scores.calibration[0]


def test_mirrored_bin_counts_are_one_cutoff():
    low, high = [[0, 1, 2]] * 7, [[-2, -1, 0]] * 7
    realisations = np.array([-0.5, 0.5, 0.5, 0.5, 1.5, 1.5, 0.5])
    mirrored = (2 * realisations[:, None] + np.array(high)).tolist()
    model = Model(make_panel([low, mirrored], realisations), DEFAULTS)
    assert np.count_nonzero(model.compute_mean_weights("global_opt")) == 2


@pytest.mark.parametrize("narrow", [1e-6, 1e-14, 1e-40, 1e-120])
def test_a_very_narrow_answer_leaves_the_rest_of_the_mixture_exact(narrow):
    panel = make_panel([[[narrow, 2 * narrow, 3 * narrow]], [[-5, 3, 11]], [[1, 2, 4]]], [2.5])
    knots, cumulative = Model(panel, DEFAULTS).compute_cdf_knots("equal")
    expected = ReferenceModel(panel).compute_mixture(0, lambda e, i: 1)
    assert_allclose(np.stack([knots[0], cumulative[0]]), expected, rtol=1e-12)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("overshoot", [1e-9, 10])
def test_extreme_values_give_finite_results(log, overshoot):
    close = [1e9, np.nextafter(1e9, 2e9), np.nextafter(np.nextafter(1e9, 2e9), 2e9)]
    answers = [[close, [1e-300, 1, 1e150], close], [[1, 2, 3], [5e-324, 1e-323, 1e-310], close]]
    model = Model(make_panel(answers, [2, 1, 1e9], log=log), ClassicalOptions(overshoot=overshoot))
    assert np.isfinite(stack_scores(model.score_methods(model.methods))).all()
    assert np.isfinite(model.compute_quantiles("equal", np.array([1e-9, 0.5, 1 - 1e-9]))).all()


def test_an_expert_with_zero_information_still_gives_a_decision_maker():
    model = Model(make_panel([[[5, 50, 95]]], [40], lower=0, upper=100), DEFAULTS)
    assert model.expert_scores.information[0] == pytest.approx(0, abs=1e-15)
    assert model.compute_quantiles("item_opt", model.panel.levels).tolist() == [[5, 50, 95]]


def test_an_answer_on_a_bound_keeps_the_overshoot_and_results_are_clipped():
    model = Model(make_panel([[[0, 5, 10]]], [np.nan], lower=0, upper=10.5), DEFAULTS)
    assert model.distributions.edges[0, 0].tolist() == [-1, 0, 5, 10, 10.5]
    assert_allclose(model.compute_quantiles("equal", np.array([0.01, 0.975])), [[0, 10.25]])
    assert_allclose(model.compute_cdf("equal", 0, np.array([-0.5, 0, 10.5])), [0, 0.05, 1])


def test_without_seeds_equal_and_user_weights_still_pool():
    model = Model(make_panel([[[0, 1, 2]], [[2, 3, 4]]], [np.nan], weights=[0, 2]), DEFAULTS)
    assert model.compute_quantiles("equal", np.array([0.5]))[0, 0] == pytest.approx(2)
    assert model.compute_quantiles("user", np.array([0.5]))[0, 0] == 3
    assert np.isfinite(model.score_methods(METHODS).information_all).tolist() == [1, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("panel", "options", "message"),
    [
        (generate_panel(0, seeds=0), DEFAULTS, "need seeds"),
        (generate_panel(0), ClassicalOptions(cutoff=1), "cutoff = 1 excludes every expert"),
        (make_panel([[[1, 2, 3]]], [2]), ClassicalOptions(method="user"), "weight column"),
        (make_panel([[[1, 2, 3]] * 400], [9] * 400), DEFAULTS, "underflows to 0"),
    ],
)
def test_a_method_without_positive_weights_raises_with_the_reason(panel, options, message):
    model = Model(panel, options)
    with pytest.raises(InputError, match=message):
        model.get_weights(options.method)
    assert np.isnan(stack_scores(model.score_methods((options.method,)))).all()
    assert message in collect_coverage_warnings(panel, options)[-1].text


def test_a_reported_cutoff_typed_back_in_gives_the_same_weights():
    model = Model(generate_panel(5, experts=12, seeds=10), DEFAULTS)
    cutoff = model.get_weighting("global_opt").cutoff[0] * (1 + 1e-14)
    refitted = Model(model.panel, ClassicalOptions(cutoff=cutoff))
    assert_array_equal(
        refitted.compute_mean_weights("global"), model.compute_mean_weights("global_opt")
    )


def test_warnings_name_the_experts_and_items_with_gaps():
    answer = [1, 2, 3]
    answers = [[answer, answer, NAN], [answer, NAN, NAN], [NAN, NAN, answer]]
    problems = collect_coverage_warnings(make_panel(answers, [2, 2.5, np.nan]), DEFAULTS)
    assert [problem.where for problem in problems] == [
        "Expert E3",
        "Expert E2",
        "Experts E2 and E3",
        "Item I3",
    ]
    assert "N = 1" in problems[1].text
    assert collect_coverage_warnings(generate_panel(0), DEFAULTS) == []
