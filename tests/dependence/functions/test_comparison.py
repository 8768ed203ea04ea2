import pytest
from scipy import stats

import sejxl
from tests.dependence.samples import load_reference

HEADER = ["child", "parent", "method", "answer"]
REFERENCE = [HEADER, ["C", "A", "conditional", 0.5], ["C", "B", "conditional", 0.3]]
EXPERT_ANSWERS = {"P": (0.4, 0.1), "Q": (0.55, 0.6), "R": (0.1, -0.2), "S": (0.8, 0.9)}
ESTIMATES = [
    ["expert", "group", *HEADER],
    *(
        [expert, "online" if expert < "R" else "in person", "C", parent, "conditional", answer]
        for expert, answers in EXPERT_ANSWERS.items()
        for parent, answer in zip("AB", answers, strict=True)
    ),
]


def test_the_papers_anova_through_cells(reference_data):
    table = load_reference(reference_data, "paper_matrices")["table2"]
    columns = [[name, *values.values()] for name, values in table["d_h"].items()]
    rows = sejxl.call("SEJ_GROUP_TEST", [["Table 2"], *zip(*columns, strict=True)])
    assert rows[5] == ["anova", "all", 28, *map(pytest.approx, (table["anova"][x] for x in "Fp"))]


def test_errors_are_those_of_the_conditional_rank_correlations():
    as_ratios = sejxl.call(
        "SEJ_ARCS", REFERENCE, [HEADER[:3], ["C", "A", "rrc"], ["C", "B", "rrc"]]
    )
    rows = sejxl.call("SEJ_ARC_ERRORS", [*REFERENCE[:2], ["C", "B", "conditional", 0.1]], as_ratios)
    assert rows[2] == ["", "C", "B", "rrc", 1, *map(pytest.approx, (0.3, 0.1, 0.2))]


def test_groups_are_compared_on_their_errors():
    rows = sejxl.call("SEJ_METHOD_TEST", REFERENCE, ESTIMATES)
    results = {tuple(row[:3]): row[3:] for row in rows[1:]}
    online, in_person = [0.1, 0.2, 0.05, 0.3], [0.4, 0.5, 0.3, 0.6]
    assert results["error", "anova", "all"] == pytest.approx(
        [8, *stats.f_oneway(online, in_person)]
    )
    trend = stats.pearsonr(online, [0, 1, 0, 1])
    assert results["error", "trend", "online"] == pytest.approx([4, *trend])
    distances = [row[1] for row in sejxl.call("SEJ_DCALIBRATION", REFERENCE, ESTIMATES)[1:]]
    assert results["distance", "mean", "online"][:2] == pytest.approx([2, sum(distances[:2]) / 2])


def test_values_without_a_header_are_refused():
    assert "needs a distinct name" in sejxl.call(
        "SEJ_GROUP_TEST", [[0.1, 0.2], [0.3, 0.5], [0.2, 0.1]]
    )
