import json

import numpy as np
import openpyxl
import pytest

import sejxl
from sejxl.study.registry import get_kind
from sejxl.workflow.analyse import analyse_study
from sejxl.workflow.results import build_results_workbook
from tests.dependence.samples import label_matrix, make_equicorrelated, stack_matrices

ARCS = [["child", "parent", "method", "answer"], ["B", "A", "rank", -0.5], ["C", "A", "cpe", 0.6]]


def get_tables(report):
    return {section.key: section.table for section in report.sections}


def test_the_examples_findings_quote_its_tables():
    study = sejxl.from_tables(get_kind("dependence").build_template(True).tables, resamples=200)
    report = analyse_study(study)
    tables, findings = get_tables(report), " ".join(report.findings)
    assert not report.problems
    assert tables["pool_correlation"].equals(sejxl.pool_correlation(study))
    assert tables["bounds"].equals(sejxl.bounds(study))
    pools = tables["dcompare"].set_index("method")["d_calibration"]
    assert f"{pools['global_opt']:.2f} for this pool, {pools['equal']:.2f} with equal" in findings
    assert "rests on 2 of 6 experts: A (50%) and D (50%)" in findings
    assert report.summary["d_calibration"] == pools["global_opt"]
    json.dumps(report.summary)


def test_one_network_needs_no_reference():
    report = analyse_study(sejxl.from_tables({"arcs": ARCS}))
    assert list(get_tables(report)) == ["correlation", "bounds"]
    assert "between A and B, with a rank correlation of -0.50" in report.findings[0]
    assert not report.problems


def test_without_a_reference_the_pool_is_equal_and_says_so():
    matrices = stack_matrices({"P": make_equicorrelated(2, 0.4), "Q": make_equicorrelated(2, -0.4)})
    report = analyse_study(sejxl.from_tables({"matrices": matrices}))
    assert get_tables(report)["pool_correlation"].iloc[0, 2] == 0
    assert "pooled equally" in report.problems[0].text


def test_calibration_stands_beside_d_calibration():
    tables = {**get_kind("elicitation").build_template(True).tables}
    classical = sejxl.scores(sejxl.from_tables(tables))
    first, second = classical["expert"][:2]
    estimates = {
        first: make_equicorrelated(3, 0.3),
        second: np.eye(3),
        "other": make_equicorrelated(3, 0.5),
    }
    tables |= {
        "Matrices": stack_matrices(estimates),
        "Reference": label_matrix(make_equicorrelated(3, 0.4)),
    }
    report = analyse_study(
        sejxl.from_tables(tables, scrambles=100, resamples=100, method="item_opt")
    )
    result_tables = get_tables(report)
    calibration = result_tables["dcalibration"].set_index("expert")["calibration"]
    assert calibration[[first, second]].tolist() == classical["calibration"][:2].tolist()
    assert np.isnan(calibration["other"])
    assert (
        len(result_tables) == len(report.sections) == len({each.title for each in report.sections})
    )


@pytest.mark.parametrize("name", ["=1+1", "@x", "-2", "variable"])
def test_names_stay_text_and_the_results_can_be_run_again(tmp_path, name):
    variables = [name, "B"]
    matrices = stack_matrices(
        {name: make_equicorrelated(2, 0.3), "Q": make_equicorrelated(2, 0.7)}, variables
    )
    reference = label_matrix(make_equicorrelated(2, 0.4), variables)
    study = sejxl.from_tables({"matrices": matrices, "reference": reference}, resamples=100)
    path = tmp_path / "results.xlsx"
    path.write_bytes(build_results_workbook(study, analyse_study(study)))
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet.rows for cell in row]
    assert {cell.data_type for cell in cells if cell.value == name} == {"s"}
    assert sejxl.dcalibration(sejxl.read(path)).equals(sejxl.dcalibration(study))


@pytest.mark.parametrize(
    ("method", "equivalent", "warning_count"),
    [("quantile_mean", "equal", 0), ("erf", "global_opt", 1), ("quantile_loss", "global_opt", 1)],
)
def test_methods_for_quantiles_have_a_stated_equivalent(method, equivalent, warning_count):
    tables = get_kind("dependence").build_template(True).tables
    expected = sejxl.pool_correlation(tables, method=equivalent)
    assert sejxl.pool_correlation(tables, method=method).equals(expected)
    problems = sejxl.check(sejxl.from_tables(tables, method=method))["problem"]
    assert problems.str.contains(f"pooled with {equivalent}").sum() == warning_count


def test_the_pooled_matrix_is_the_answer_and_has_the_network():
    tables = get_kind("dependence").build_template(True).tables
    report = analyse_study(sejxl.from_tables(tables, resamples=100))
    (section,) = (section for section in report.sections if section.part == "answer")
    matrix = section.table.set_index("variable")
    assert len(section.diagrams[0].arcs) == 4
    assert ("Depth", "Damage", matrix.loc["Depth", "Damage"]) in section.diagrams[0].arcs
    assert not any(word in " ".join(report.findings) for word in ("cpe", "rrc", "global_opt"))
