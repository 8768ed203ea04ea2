import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import sejxl
from benchmarks.inputs import write_workbook
from sejxl.cli import sample

ANSWERS = [
    ["expert", "item", "5%", "50%", "95%"],
    ["A", "@T1", 1, 2, 4],
    ["A", "T2", 10, 20, 30],
    ["B", "@T1", 1, 100, 1e6],
    ["B", "T2", 15, 20, 25],
]
TABLES = {
    "Answers": ANSWERS,
    "Experts": [["expert", "weight"], ["A", 1], ["B", 0]],
    "Settings": [["method", "user"]],
}


def run_sample(tmp_path, name, *options, tables=TABLES):
    arguments = [write_workbook(tmp_path / "study.xlsx", tables), "-o", tmp_path / name, *options]
    return CliRunner().invoke(sample.app, list(map(str, arguments)))


def test_draws_are_those_of_the_function_and_both_means_are_reported(tmp_path):
    expected = sejxl.sample(TABLES, 50, random_seed=3)
    for name, read_table in (("d.csv", pd.read_csv), ("d.xlsx", pd.read_excel)):
        result = run_sample(tmp_path, name, "-n", 50, "--set", "random_seed=3")
        assert result.exit_code == 0, result.output
        assert "tails = weighted" in result.output
        assert_allclose(read_table(tmp_path / name), expected, rtol=1e-14)
    assert "'@T1" in pd.read_csv(tmp_path / "d.csv").columns
    assert openpyxl.load_workbook(tmp_path / "d.xlsx").sheetnames == ["Draws", "About"]


def test_the_studys_own_correlations_are_used(tmp_path):
    tables = {
        "Answers": [[str(x).lstrip("@") for x in row] for row in ANSWERS],
        "Arcs": [
            ["expert", "child", "parent", "method", "answer"],
            ["A", "T2", "T1", "conditional", 0.8],
        ],
        "Settings": [["method", "equal"]],
    }
    result = run_sample(tmp_path, "d.csv", "-n", 3000, tables=tables)
    assert "correlated" in result.output
    correlation = pd.read_csv(tmp_path / "d.csv").corr("spearman").iloc[0, 1]
    assert correlation == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize(
    ("name", "count", "status", "message"),
    [
        ("study.xlsx", 5, 1, "already exists"),
        ("d.txt", 5, 2, "must end in"),
        ("d.csv", 2_000_000, 1, "limit of 1,000,000"),
    ],
)
def test_bad_requests_are_refused(tmp_path, name, count, status, message):
    result = run_sample(tmp_path, name, "-n", count)
    assert result.exit_code == status
    assert message in result.output
    assert not (tmp_path / "d.csv").exists()
