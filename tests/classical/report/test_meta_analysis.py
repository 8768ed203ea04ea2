import pandas as pd
import pytest

from sejxl.classical.numerics.model import Model
from sejxl.classical.numerics.reh import select_complete_answers
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.report.meta_analysis import summarise_studies
from tests.classical.panels import read_delft_panel

INVENTED = pd.DataFrame(
    {
        "study": ["a", "b", "c", "d"],
        "field": ["Health", "health ", None, "policy"],
        "reh_percentile": [0.9, 0.8, 0.3, None],
        "quantiles": 3,
        "seeds": 10,
        "reh_experts": 5,
        "score_range": 1,
        "score_min": 0,
        "score_variance": 1,
    }
)


def test_the_thesis_comes_out_of_its_own_percentiles(reference_data):
    studies = pd.read_csv(reference_data / "classical/reh.csv")
    studies = studies.rename(
        columns={"thesis_percentile": "reh_percentile", "experts": "reh_experts"}
    )
    panels = [read_delft_panel(reference_data, name) for name in studies["study"]]
    scores = [
        Model(
            panel.select_subset(*select_complete_answers(panel)), ClassicalOptions()
        ).expert_scores.combined
        for panel in panels
    ]
    studies["score_min"] = [x.min() for x in scores]
    studies["score_range"] = [x.max() - x.min() for x in scores]
    studies["score_variance"] = [x.var() for x in scores]
    result = summarise_studies(studies)
    tests = result.sections[0].table.set_index(["field", "test"])
    correlations = result.sections[1].table.set_index(["trait", "measure"])

    assert tests.loc["all studies"]["statistic"].tolist() == pytest.approx([38, 34.064, 34.064])
    for field, binomial, normal in (
        ("all studies", 1.53e-4, 4.49e-6),
        ("health", 0.0592, 0.0390),
        ("policy", 0.212, 0.0691),
        ("science", 7.45e-4, 1.65e-5),
    ):
        assert [float(f"{p:.3g}") for p in tests.loc[field]["p_value"][:2]] == [binomial, normal]
    for trait, digits, expected in (
        ("five quantiles, not three", 3, [-0.190]),
        ("number of seeds", 3, [0.263, 0.352]),
        ("number of experts", 3, [0.083, 0.127]),
        ("lowest combined score", 2, [-0.35, -0.50]),
    ):
        assert correlations.loc[trait]["correlation"].round(digits).tolist() == expected
    seeds = correlations.loc["number of seeds"]["p_value"]
    assert seeds.tolist() == pytest.approx([0.00604] * 2, abs=1e-5)
    assert correlations.loc["lowest combined score"]["p_value"].max() < 0.001
    assert "In 38 of 50 studies" in result.findings[0]
    assert len(result.sections[1].charts) == 6


def test_fields_ignore_case_and_studies_without_a_percentile_are_left_out():
    (section,) = summarise_studies(INVENTED).sections
    assert section.table[["field", "studies"]][::3].to_numpy().tolist() == [
        ["all studies", 3],
        ["Health", 2],
    ]


def test_the_order_of_the_studies_changes_nothing():
    assert summarise_studies(INVENTED[::-1]).findings == summarise_studies(INVENTED).findings


def test_there_is_nothing_to_say_of_fewer_than_two_studies():
    assert (
        summarise_studies(INVENTED[2:]).sections
        == summarise_studies(INVENTED[["study"]]).findings
        == []
    )
