import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import sejxl
from sejxl.classical.numerics.model import METHODS
from sejxl.classical.report.builder import build_report
from sejxl.core.errors import InputError, LimitError
from sejxl.io.grid import Grid
from sejxl.study.registry import create_study
from sejxl.workflow.results import build_results_workbook
from tests.classical.panels import generate_panel, make_panel, make_panel_strategy, to_tables


def make_study(panel, **settings):
    grids = dict(zip(("Answers", "Items", "Experts"), map(Grid, to_tables(panel)), strict=True))
    return create_study(grids, "Invented").with_settings(**settings)


def build_sections(study):
    return {section.key: section for section in build_report(study).sections}


def test_every_table_is_what_its_function_gives():
    study = make_study(generate_panel(1, gaps=0.05), method="item_opt", up_to=2, training="all")
    sections = build_sections(study)
    for name in (
        "scores",
        "weights",
        "compare",
        "quantiles",
        "reh",
        "robustness",
        "crossval",
        "diagnose",
    ):
        assert_frame_equal(sections[name].table, getattr(sejxl, name)(study))
    by_expert = sejxl.robustness(study, leave_out="experts")
    assert_frame_equal(sections["robustness_experts"].table, by_expert)


def test_charts_show_the_answers_the_pool_and_the_real_panel():
    panel = generate_panel(1)
    study = make_study(panel)
    sections = build_sections(study)
    chart = sections["ranges_by_item"].charts[0]
    experts, pooled, realisation = chart.series
    assert chart.categories == [*panel.experts, "Weighted", "Equal"]
    assert_array_equal(
        np.transpose([experts.low, experts.y, experts.high])[:5], panel.answers[:, 0]
    )
    plotted = [pooled.low[5], pooled.y[5], pooled.high[5]]
    assert plotted == pytest.approx(sejxl.quantiles(study).iloc[0, 1:].tolist(), rel=1e-12)
    assert set(realisation.y) == {panel.realisations[0]}
    assert [c.log_y for c in sections["ranges_by_item"].charts] == panel.log.tolist()

    curve = sections["distributions"].charts[0].series[0]
    assert_allclose(sejxl.cdf(study, "I7", curve.x[3:-3]), curve.y[3:-3])
    shuffled, real = sections["reh"].charts[0].series
    assert sum(shuffled.y) / 2 == pytest.approx(1)
    assert real.x[0] == sections["reh"].table["observed"][0]
    assert list(sections["crossval"].charts[0].series[0].x) == [1, 2, 3, 4, 5]


def test_a_setting_beyond_a_limit_is_refused_with_the_limit():
    study = make_study(generate_panel(0, experts=100, seeds=31), scrambles=10_000_000)
    with pytest.raises(LimitError, match=r"10,000,000 scrambles .* limit of 9,677,419"):
        build_report(study)


def test_findings_give_a_targets_pooled_answer_in_enough_digits():
    panel = make_panel([[[1, 2, 3], [2031.2, 2033.44, 2040]]], [2, np.nan])
    assert (
        "I2: the pooled median is 2033.44, and the 90% interval is from 2031.20 to 2040.00."
        in build_report(make_study(panel)).findings
    )


@pytest.mark.slow
@settings(max_examples=25)
@given(make_panel_strategy(experts=(1, 4), seeds=(1, 4)), st.sampled_from(METHODS))
def test_any_small_study_gets_a_workbook(panel, method):
    study = make_study(panel, method=method, scrambles=100)
    result = build_report(study)
    assert build_results_workbook(study, result).startswith(b"PK")
    for sentence in (*result.findings, *result.methods, *(s.meaning for s in result.sections)):
        assert sentence.endswith(".")
        assert "nan" not in sentence


def test_without_seeds_equal_weights_are_reported_and_performance_weights_are_refused():
    study = make_study(generate_panel(0, seeds=0))
    assert {"quantiles", "distributions"} <= set(
        build_sections(study.with_settings(method="equal"))
    )
    with pytest.raises(InputError, match="use the method 'equal'"):
        build_report(study)


@pytest.mark.slow
def test_a_check_that_does_not_apply_or_is_too_large_becomes_a_note():
    single_expert = build_report(make_study(generate_panel(0, experts=1)))
    assert any("Hypothesis test does not apply" in sentence for sentence in single_expert.findings)
    assert "reh_percentile" not in single_expert.summary
    large = build_report(make_study(generate_panel(0, experts=400, seeds=30), scrambles=10))
    assert any(
        "Cross-validation is left out, as too large" in sentence for sentence in large.findings
    )
    assert "Only 60 of the 400 experts" in next(
        x.meaning for x in large.sections if x.key == "ranges_by_item"
    )


def test_the_targets_come_first_with_both_pools_and_a_density():
    study = make_study(generate_panel(1), scrambles=100)
    targets, densities = build_report(study).sections[:2]
    for prefix, method in (("", "global_opt"), ("equal_", "equal")):
        expected = (
            sejxl.quantiles(study, method=method).set_index("item").loc[targets.table["item"]]
        )
        assert_allclose(targets.table[[prefix + level for level in expected]], expected)
    for chart in densities.charts:
        for series in chart.series:
            x = np.log10(series.x) if chart.log_x else series.x
            assert np.trapezoid(series.y, x) == pytest.approx(0.98, abs=0.01)


def test_a_report_without_seeds_does_not_mention_scores():
    report = build_report(make_study(generate_panel(0, seeds=0), method="equal"))
    texts = [*report.findings, *report.methods, *report.references]
    texts += [x.title + x.meaning for x in report.sections]
    for word in ("cooke", "classical", "seed", "calibration", "score", "does not apply"):
        assert [text for text in texts if word in text.lower()] == []


def test_json_has_the_weights_of_a_study_without_seeds():
    report = build_report(make_study(generate_panel(0, seeds=0), method="equal"))
    weights = report.data_tables["weights"]["weight"]
    assert weights.tolist() == pytest.approx([1 / len(weights)] * len(weights))
