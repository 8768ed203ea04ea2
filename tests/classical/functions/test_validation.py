import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import sejxl
from sejxl.classical.functions.sentences import format_p_value, format_percent
from tests.classical.panels import (
    ALL_METHODS,
    generate_panel,
    make_panel_strategy,
    read_delft_study,
    to_tables,
)

ANSWERS, ITEMS, _ = to_tables(generate_panel(7, experts=4, seeds=5))
RESULTS = (
    "scores weights compare quantiles reh robustness robustness_experts crossval diagnose holdout"
)


def test_percentiles_are_within_monte_carlo_error_of_the_reference(reference_data):
    reference = pd.read_csv(reference_data / "classical/reh.csv")
    actual = [
        sejxl.reh(read_delft_study(reference_data, name))["percentile"][0]
        for name in reference["study"]
    ]
    expected = reference["reference_percentile"].to_numpy()
    errors = (actual - expected) / np.sqrt(expected * (1 - expected) * (1 / 10_000 + 1 / 100_000))
    assert len(errors) == 50
    assert np.abs(errors).max() < 4
    assert np.mean(errors**2) < 1.7


def test_colson_and_cookes_cross_validation_is_reproduced(reference_data):
    reference = pd.read_csv(reference_data / "classical/cross_validation.csv")
    actual = pd.concat(
        [sejxl.crossval(read_delft_study(reference_data, name)) for name in reference["study"]]
    )
    columns = reference.columns[2:]
    assert_allclose(actual[columns], reference[columns], rtol=0, atol=1e-6)
    assert ((actual["pw_combined"] > actual["ew_combined"]).sum(), len(actual)) == (26, 33)
    for score, ratio in (("calibration", 0.78), ("information", 2.02)):
        assert (
            round(np.exp(np.log(actual[f"pw_{score}"] / actual[f"ew_{score}"]).mean()), 2) == ratio
        )


def test_rongens_accuracy_measures_are_reproduced(reference_data):
    path = reference_data / "classical/accuracy_measures.csv"
    for name, rows in pd.read_csv(path, dtype={"expert": str}).groupby("study"):
        actual = (
            sejxl.diagnose(read_delft_study(reference_data, name))
            .set_index("expert")
            .loc[rows["expert"]]
        )
        assert_allclose(actual[["ks", "cvm"]], rows[["ks", "cvm"]], rtol=1e-5, atol=1e-12)
        assert_allclose(actual[["ad", "crps"]], rows[["ad", "crps"]], rtol=0, atol=2e-5)


def test_columns_and_rows():
    header, *rows = sejxl.call("SEJ_REH", ANSWERS, ITEMS, 99)
    assert header == ["statistic", "observed", "percentile", "p_value"]
    assert (len(rows), rows[0][0]) == (8, "max combined")
    assert rows[0][1] == pytest.approx(
        max(r[-1] for r in sejxl.call("SEJ_SCORES", ANSWERS, ITEMS)[1:])
    )
    assert rows[0][3] * 100 == pytest.approx(round(rows[0][3] * 100))

    header, *rows = sejxl.call("SEJ_ROBUSTNESS", ANSWERS, ITEMS, "Experts", 2, "item")
    assert header == [
        "left_out",
        "calibration",
        "information",
        "information_all",
        "combined",
        "shift",
    ]
    assert [row[0] for row in rows[:6]] == ["(none)", "E1", "E2", "E3", "E4", "E1, E2"]
    assert rows[0][1:] == pytest.approx([*sejxl.call("SEJ_COMPARE", ANSWERS, ITEMS)[4][2:], 0])

    rows = sejxl.call("SEJ_CROSSVAL", ANSWERS, ITEMS, "ALL")[1:]
    assert [row[:2] for row in rows] == [[1, 5], [2, 10], [3, 10], [4, 5]]
    assert sejxl.call("SEJ_CROSSVAL", ANSWERS, ITEMS, 2)[1] == pytest.approx(rows[1])

    header = sejxl.call("SEJ_DIAGNOSE", ANSWERS, ITEMS)[0]
    assert header[:5] == ["expert", "up to 5%", "5% to 50%", "50% to 95%", "above 95%"]
    assert header[5:] == [
        "overconfidence",
        "location_bias",
        "discrepancy",
        "ks",
        "cvm",
        "ad",
        "crps",
    ]


def test_the_test_over_studies_ignores_blanks():
    assert sejxl.call("SEJ_REH_TEST", [[0.9], [None], ["80%"]]) == [
        ["test", "statistic", "p_value"],
        ["binomial", 2, pytest.approx(0.25)],
        ["sum", pytest.approx(1.7), pytest.approx(0.0432, abs=1e-4)],
        ["sum exact", pytest.approx(1.7), pytest.approx(0.045)],
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("SEJ_REH_TEST", [[0.5], [85]]), "row 2, column 1: a percentile must be from 0 to 1"),
        (("SEJ_REH", ANSWERS, ITEMS, 0), "scrambles must be a whole number from 1"),
        (("SEJ_ROBUSTNESS", ANSWERS, ITEMS, "rows"), 'items, seeds or experts, not "rows"'),
        (("SEJ_ROBUSTNESS", ANSWERS, ITEMS, None, 1.5), "up_to must be a whole number"),
        (("SEJ_CROSSVAL", ANSWERS, ITEMS, 5), "from 1 to 4, not 5"),
        (("SEJ_MEANING", ANSWERS, ITEMS, "life"), "result must be scores, weights"),
    ],
)
def test_bad_arguments_get_a_message(arguments, message):
    assert message in sejxl.call(*arguments)


@pytest.mark.slow
@settings(max_examples=40)
@given(make_panel_strategy(experts=(1, 4), seeds=(1, 4)), st.sampled_from(ALL_METHODS))
def test_every_result_has_a_sentence_or_a_reason(panel, method):
    answers, items, experts = to_tables(panel)
    for result in RESULTS.split():
        sentence = sejxl.call(
            "SEJ_MEANING", answers, items, result, [["method", method], ["scrambles", 50]], experts
        )
        assert sentence.endswith(".")
        assert "nan" not in sentence


def test_the_sentence_on_luck_does_not_overclaim(reference_data):
    assert "luck alone is an unlikely" in sejxl.meaning(
        read_delft_study(reference_data, "TdC"), result="reh"
    )
    sentence = sejxl.meaning(read_delft_study(reference_data, "Washington"), result="SEJ_REH")
    assert "neither rules out luck nor shows that experts are alike" in sentence


def test_rounding_never_crosses_a_threshold():
    assert [format_p_value(p) for p in (0.04996, 0.05, 0.3333)] == ["0.04996", "0.05", "0.33"]
    assert [format_percent(x) for x in (0, 0.001, 0.999, 1)] == [
        "0%",
        "under 1%",
        "over 99%",
        "100%",
    ]
