"""The files that the release of format 1 stored open whole, and give that release's results."""

import json
import shutil

import pytest
from typer.testing import CliRunner

import sejxl
from sejxl.cli import app
from tests.conftest import ROOT

RELEASED = ROOT / "tests" / "released"
EXPECTED = json.loads((RELEASED / "expected.json").read_text(encoding="utf-8"))


def invoke_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("pattern", ["{}.xlsx", "results/{}.results.xlsx"])
@pytest.mark.parametrize("kind", EXPECTED)
def test_stored_workbook_gives_released_results(kind, pattern):
    (tables,) = json.loads(
        invoke_command("run", RELEASED / pattern.format(kind), "--json")
    ).values()
    for name, expected_rows in EXPECTED[kind].items():
        rows = tables[name]
        if name == "discuss":  # it now also lists disagreement between reviewers
            rows = [row for row in rows if row["outcome"] != row["outcome_by_mean"]]
        for row, expected in zip(rows, expected_rows, strict=True):
            for column, value in expected.items():
                approximate = pytest.approx(value, 1e-9, 1e-12) if type(value) is float else value
                if name == "reh" and column in ("percentile", "p_value"):
                    # Two independent estimates from 10,000 scrambles, within 4 standard errors.
                    approximate = pytest.approx(
                        value, abs=4 * (2 * value * (1 - value) / 1e4) ** 0.5
                    )
                assert row[column] == approximate, (name, column)


def test_stored_form_is_collected(tmp_path):
    study = shutil.copy(RELEASED / "elicitation.xlsx", tmp_path)
    invoke_command("collect", study, RELEASED / "returned", "-o", tmp_path / "new.xlsx")
    answers = sejxl.read(tmp_path / "new.xlsx").to_frames()["answers"]
    own = answers.loc[answers["expert"] == "A", ["5%", "50%", "95%"]]
    assert own.to_numpy().tolist() == [[0.1, 0.2, 0.4]] * 14
