from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import sejxl
from sejxl.classical.functions import protocols, sentences
from sejxl.classical.functions.decision_maker import build_model, tabulate_quantiles
from sejxl.classical.numerics import subsets
from sejxl.classical.numerics.holdout import run_holdout
from sejxl.classical.numerics.model import Model, collect_coverage_warnings, compute_pool_values
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.report.protocols import build_protocol_report
from sejxl.classical.report.validation import build_validation_report
from sejxl.core.errors import InputError
from tests.classical.panels import (
    ALL_METHODS,
    FIVE_LEVELS,
    generate_panel,
    make_panel,
    make_protocol_strategy,
    read_delft_study,
    to_tables,
)
from tests.classical.reference_model import ReferenceModel

EQUAL, USER = ClassicalOptions(method="equal"), ClassicalOptions(method="user")
NAN = np.nan


def read_reference(reference_data, name, key):
    table = pd.read_csv(reference_data / f"classical/{name}.csv", dtype={key: str})
    for study, rows in table.groupby("study"):
        yield read_delft_study(reference_data, study), rows.set_index(key)


def test_elicipys_erf_scores_and_weights_are_reproduced(reference_data):
    for study, rows in read_reference(reference_data, "erf_scores", "expert"):
        model = build_model(study, {})
        scores = pd.Series(model.erf_scores.sum(axis=0) / model.seeds_answered, model.panel.experts)
        weights = sejxl.weights(study, method="erf").set_index("expert")["weight"]
        assert_allclose(scores[rows.index], rows["score"], rtol=5e-6)
        assert_allclose(weights[rows.index], rows["weight"], rtol=5e-6)


def test_elicipys_agreement_is_reproduced(reference_data):
    for study, rows in read_reference(reference_data, "agreement", "item"):
        actual = protocols.compute_agreement(study).set_index("item")["agreement"]
        assert_allclose(actual[rows.index], rows["agreement"], rtol=5e-6)


def test_the_independent_holdout_results_are_reproduced(reference_data):
    for study, rows in read_reference(reference_data, "holdout", "method"):
        actual = protocols.compare_holdout(study).set_index("method").loc[rows.index]
        assert_allclose(actual["relative_loss"], rows["relative_loss"], 0.01, err_msg=study.name)
        one_seed = 1.001 / rows["seeds"].iloc[0]
        assert_allclose(actual["coverage"], rows["coverage"], atol=one_seed, err_msg=study.name)


@settings(max_examples=20)
@given(make_protocol_strategy(experts=(1, 4), seeds=(2, 4)).filter(lambda x: x.answered.all()))
def test_holdout_follows_the_definition(panel):
    panel = panel.select_subset(np.arange(len(panel.experts)), panel.seeds)
    holdout, full = run_holdout(Model(panel, EQUAL)), ReferenceModel(panel)
    results = np.full((len(holdout.methods), len(full.seeds), 4), NAN)
    for seed in full.seeds:
        blind_realisations = np.where(np.arange(len(full.seeds)) == seed, NAN, panel.realisations)
        blind = ReferenceModel(replace(Model(panel, EQUAL).panel, realisations=blind_realisations))
        for index, method in enumerate(holdout.methods):
            edges = blind.pool_quantiles(blind.fit_weights(method, blind.seeds)).get(seed)
            if edges is not None:
                results[index, seed] = (
                    edges[1] - 1e-9 <= full.get_realisation(seed) <= edges[-2] + 1e-9,
                    full.compute_loss(seed, edges),
                    blind.compute_information(seed, edges),
                    edges[-2] - edges[1],
                )
    losses = (results[:, :, 1] / results[0, :, 3]).mean(axis=1)
    assert_allclose(holdout.coverage, results[:, :, 0].mean(axis=1))
    assert_allclose(holdout.relative_loss, losses / losses[0], rtol=1e-7)
    assert_allclose(holdout.information, results[:, :, 2].mean(axis=1), rtol=1e-7)


def test_holdout_of_one_expert_has_their_calibration_and_chunks_change_nothing(monkeypatch):
    model = Model(generate_panel(3, experts=1, whole=True), EQUAL)
    assert_allclose(run_holdout(model).calibration[:-1], model.expert_scores.calibration[0])
    model = Model(generate_panel(3), EQUAL)
    expected = protocols.tabulate_holdout(run_holdout(model))
    monkeypatch.setattr(subsets, "CHUNK_CELLS", 200)
    pd.testing.assert_frame_equal(protocols.tabulate_holdout(run_holdout(model)), expected)
    assert set(expected["method"]) == set(ALL_METHODS)


@pytest.mark.parametrize(
    ("panel", "message"),
    [
        (generate_panel(0, seeds=1), "has 1 answered seed"),
        (make_panel([[[1, 2, 3], [NAN] * 3], [[NAN] * 3, [1, 2, 3]]], [2, 2]), "no such expert"),
        (generate_panel(0, levels=(0.5,)), "only 1 quantile level"),
    ],
)
def test_holdout_names_what_is_missing(panel, message):
    with pytest.raises(InputError, match=message):
        run_holdout(Model(panel, EQUAL))


def test_only_the_expert_who_answered_a_bound_has_mass_on_it():
    answers = [[[0.001, 0.01, 0.05]], [[0, 0.3, 0.9]]]
    for weights, mass in (([1, 0], 0), ([1, 1], 0.025), ([0, 1], 0.05)):
        model = Model(make_panel(answers, [NAN], lower=0, upper=1, weights=weights), USER)
        assert model.compute_cdf("user", 0, np.zeros(1))[0] == pytest.approx(mass, abs=1e-12)


def test_a_distribution_ends_at_the_plausible_limits():
    panel = make_panel([[[10, 20, 30]], [[15, 18, 25]]], [NAN], (0.25, 0.5, 0.75))
    model = Model(replace(panel, limits=np.array([[[1.0, 100]], [[2, 60]]])), EQUAL)
    actual = model.compute_cdf("equal", 0, np.array([1, 2, 60, 100.0]))
    assert_allclose(actual, [0, 0.125 / 9, 1 - 0.125 * 4 / 7, 1], atol=1e-15)


def test_the_quantile_between_disjoint_supports_is_the_lower_end():
    panel = make_panel([[[1, 2, 3]] * 2, [[11, 12, 13]] * 2], [7, NAN])
    limits = np.array([[[0.3, 4.1]] * 2, [[10, 14]] * 2])
    model = Model(replace(panel, limits=limits), EQUAL)
    assert_allclose(model.compute_quantiles("equal", np.array([0.5])), 4.1)
    expected = Model(make_panel([[[1, 4.1, 13]]], [7]), EQUAL).expert_scores.calibration
    assert_allclose(model.score_methods(("equal",)).calibration, expected)


def test_each_target_is_pooled_at_its_own_levels_and_seeds_at_those_they_share():
    five = generate_panel(2, levels=FIVE_LEVELS)
    three = replace(five, levels=five.levels[::2], answers=five.answers[:, :, ::2])
    answers = five.answers.copy()
    answers[:, [0, 6], 1::2] = NAN
    mixed, options = replace(five, answers=answers), ClassicalOptions()
    assert "all share: 5%, 50% and 95%" in collect_coverage_warnings(mixed, options)[0].text
    models = [Model(panel, options) for panel in (mixed, three, five)]
    assert_allclose(models[0].expert_scores.combined, models[1].expert_scores.combined)
    actual, of_three, of_five = (x.compute_quantiles("equal", five.levels) for x in models)
    assert_allclose(actual, np.vstack([of_three[:7], of_five[7:]]))


def test_seeds_without_a_common_level_are_refused():
    with pytest.raises(InputError, match="no quantile level in common"):
        Model(make_panel([[[1, NAN, NAN], [NAN, 2, 3]]], [1, 2]), EQUAL)


def test_weighted_tails_undo_the_stretch_by_an_expert_without_weight():
    panel = make_panel([[[1, 2, 4]], [[1, 100, 1e9]]], [NAN], log=True, weights=[1, 0])
    alone = protocols.tabulate_means(Model(panel.select_subset([0], [0]), USER))
    model = Model(panel, USER)
    means = protocols.tabulate_means(model)
    assert means["mean"][0] == means["mean_panel_tails"][0] > 1e6
    assert means["mean_weighted_tails"][0] == pytest.approx(alone["mean"][0])
    assert np.isnan(alone["mean_panel_tails"][0])
    assert "differs by more than a tenth" in build_protocol_report(model).findings[0]


@settings(max_examples=30)
@given(make_protocol_strategy())
def test_weighted_tails_keep_the_centre_and_moments_match_numerical_integration(panel):
    probabilities = (np.arange(20_000) + 0.5) / 20_000
    default = Model(panel, USER)
    for options in (replace(USER, tails="weighted"), ClassicalOptions(method="quantile_mean")):
        model = Model(panel, options)
        quantiles = model.compute_quantiles(options.method, probabilities)
        draws = compute_pool_values(
            panel, options, probabilities[::50, None].repeat(len(quantiles), 1)
        )
        assert_allclose(draws.T, quantiles[:, ::50], rtol=1e-8, atol=1e-9)
        means = protocols.tabulate_means(model)
        assert_allclose(means["sd"], quantiles.std(axis=1), rtol=0.02)
        errors = (means["mean"] - quantiles.mean(axis=1)) / means["sd"]
        assert (errors.dropna().abs() < 1e-3).all()
    level_mask, levels = default.panel.level_mask, default.panel.levels
    weighted = Model(panel, replace(USER, tails="weighted")).compute_quantiles("user", levels)
    assert_allclose(weighted[level_mask], default.compute_quantiles("user", levels)[level_mask])


def test_branches_are_rescaled_to_their_total_and_a_wrong_sum_is_named():
    answers = [[[0, 20, 40], [60, 80, 99], [1, 2, 3]], [[1, 50, 70], [50, 62, 90], [1, 2, 3]]]
    panel = replace(make_panel(answers, [NAN] * 3), branches=(("Vent", 100.0),) * 2 + (None,))
    draws = compute_pool_values(panel, EQUAL, np.random.default_rng(0).random((50_000, 3)))
    assert_allclose(draws[:, :2].sum(axis=1), 100)
    assert draws[:, :2].min() == 0
    table = protocols.tabulate_branches(Model(panel, EQUAL))
    assert table["item"].tolist() == ["I1", "I2"]
    assert table["rescaled mean"].sum() == pytest.approx(100)
    assert_allclose(table["rescaled 50%"], np.median(draws[:, :2], axis=0), atol=0.5)
    (problem,) = collect_coverage_warnings(panel, EQUAL)
    assert str(problem).startswith(
        "Branches of Vent: The medians should sum to about 100, but sum to 112 for E2."
    )


def test_a_group_is_the_study_without_the_other_experts():
    panel = replace(generate_panel(4), groups=(("a",), ("a", "b"), ("b",), (), ("b",)))
    options = ClassicalOptions()
    table = protocols.tabulate_groups(Model(panel, options))
    assert table[["group", "experts"]][:3].to_numpy().tolist() == [["(all)", 5], ["a", 2], ["b", 3]]
    expected = tabulate_quantiles(Model(panel.select_subset([1, 2, 4], np.arange(8)), options))
    assert_allclose(table[table["group"] == "b"].iloc[:, 3:], expected.iloc[:, 1:])


def test_rounds_give_the_shift_of_the_median_and_the_change_in_agreement():
    first = make_panel([[[0, 10, 20]], [[10, 20, 30]]], [NAN])
    second = make_panel([[[10, 20, 30]], [[10, 20, 30]]], [NAN])
    options = ClassicalOptions(method="quantile_mean")
    table = protocols.tabulate_rounds([(1, first), (2, second)], options)
    assert_allclose(
        table[["round", "50%", "shift", "agreement"]], [[1, 15, NAN, 1 / 6], [2, 20, 0.25, 0.5]]
    )
    assert sentences.describe_rounds(table) == (
        "In round 2, the pooled medians moved by up to 25% of the previous outer interval (I1), "
        "and agreement rose on 1 of 1 target."
    )


@pytest.mark.slow
@settings(max_examples=80)
@given(
    make_protocol_strategy(seeds=(1, 4)),
    st.sampled_from(ALL_METHODS),
    st.sampled_from(["panel", "weighted"]),
)
def test_every_combination_of_features_gets_a_report(panel, method, tails):
    groups = tuple(("ab"[index % 2],) for index in range(len(panel.experts)))
    branches = tuple(None if is_seed else ("Node", 10.0) for is_seed in panel.seeds)
    panel = replace(panel, groups=groups, branches=branches)
    model = Model(panel, ClassicalOptions(method=method, tails=tails, scrambles=20))
    assume(not model.get_method_error(method))
    report = build_protocol_report(model, [(1, panel), (2, panel)])
    report.extend(build_validation_report(model))
    for sentence in (*report.findings, sentences.describe_methods(model)):
        assert sentence.endswith(".")
        assert "nan" not in sentence


def test_values_near_the_smallest_float_give_the_same_results():
    panel = generate_panel(5)
    panel = make_panel(panel.answers, panel.realisations)
    tiny = make_panel(panel.answers * 1e-299, panel.realisations * 1e-299)
    expected, actual = (Model(x, ClassicalOptions(tails="weighted")) for x in (panel, tiny))
    assert_allclose(run_holdout(actual).relative_loss, run_holdout(expected).relative_loss)
    means = [protocols.tabulate_means(x)[["mean", "sd"]] for x in (actual, expected)]
    assert_allclose(means[0] * 1e299, means[1])


def test_only_a_study_with_seeds_and_cookes_weights_claims_the_classical_model():
    def has_model_claim(panel, method):
        model = Model(panel, ClassicalOptions(method=method))
        return "Classical Model" in sentences.describe_methods(model)

    assert has_model_claim(generate_panel(0), "global")
    assert not has_model_claim(generate_panel(0), "erf")
    assert not has_model_claim(generate_panel(0, seeds=0), "equal")


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("SEJ_HOLDOUT", "method coverage relative_loss calibration information"),
        ("SEJ_AGREEMENT", "item agreement"),
        ("SEJ_MEANS", "item mean sd mean_panel_tails mean_weighted_tails"),
        ("SEJ_EXPERT_GROUPS", "item group experts 5% 50% 95%"),
    ],
)
def test_columns(name, header):
    assert sejxl.call(name, *to_tables(generate_panel(0))[:2])[0] == header.split()


def test_a_selected_additional_method_gets_a_row_in_the_comparison():
    answers, items, _ = to_tables(generate_panel(0))
    rows = sejxl.call("SEJ_COMPARE", answers, items, [["method", "quantile loss"]])
    assert [row[0] for row in rows[-2:]] == ["item_opt", "quantile_loss"]
