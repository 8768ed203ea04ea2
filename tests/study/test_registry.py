"""A fourth study kind, registered in one place, works through every interface."""

import json
from dataclasses import dataclass

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import sejxl
from sejxl.cli import app
from sejxl.core.options import CommonOptions, Rule, declare_option
from sejxl.output.report import Report, Section
from sejxl.output.template import Column, InputSheet, Template
from sejxl.study.declaration import SETTINGS, Argument, declare_function
from sejxl.study.kind import StudyKind, TableSpec
from sejxl.study.loading import resolve_study
from sejxl.study.registry import register_kind
from sejxl.tables.headers import ColumnSpec
from tests.samples import write_workbook

COLUMNS = {"option": ColumnSpec("id"), "count": ColumnSpec("value")}
VOTES = [["option", "count"], ["north", 3], ["south", 5], ["east", 1]]


@dataclass(frozen=True, kw_only=True)
class PollOptions(CommonOptions):
    quorum: int = declare_option(0, Rule("The fewest votes that count.", "whole", low=0))


def read_votes(study, problems):
    table = study.get_table("Votes", problems)
    counts = table.read_numbers(["count"], problems)[:, 0]
    for row in np.flatnonzero(counts < 0):
        problems.add_error(table.locate_cell(row, "count"), "count must not be negative.")
    return pd.DataFrame({"option": table.read_texts("option"), "count": counts})


@declare_function("SEJ_TALLY", "poll", Argument("votes", "Votes.", True, "Votes"), SETTINGS)
def tally_votes(study, **settings):
    """Lists the options that reach the quorum."""
    study = resolve_study(study, settings, "Votes")
    votes = study.read_validated(read_votes)
    return votes[votes["count"] >= study.get_options(PollOptions).quorum]


POLL = StudyKind(
    name="poll",
    title="Polls",
    description="a poll",
    tables=(TableSpec("Votes", is_main=True, columns=COLUMNS, required=tuple(COLUMNS)),),
    options_type=PollOptions,
    functions=(tally_votes.declaration,),
    read=read_votes,
    build_report=lambda study: Report(sections=[Section("tally", "Tally", "", tally_votes(study))]),
    build_template=lambda _: Template(
        PollOptions, "Poll", [], [InputSheet("Votes", [Column("option"), Column("count")])], []
    ),
)


@pytest.fixture(autouse=True)
def registered_poll():
    with register_kind(POLL):
        yield


def test_cell_function_takes_the_kinds_setting():
    assert sejxl.call("SEJ_TALLY", VOTES, [["quorum", 4]]) == [["option", "count"], ["south", 5]]


def test_check_reports_the_kinds_errors(tmp_path):
    path = write_workbook(tmp_path / "poll.xlsx", Votes=[*VOTES, ["west", -2]])
    result = CliRunner().invoke(app, ["check", str(path)])
    assert result.exit_code == 1
    assert "Votes!B5: count must not be negative." in result.stdout


def test_run_writes_json_and_a_results_workbook(tmp_path):
    path = write_workbook(tmp_path / "poll.xlsx", Votes=VOTES)
    arguments = ["run", str(path), "--set", "quorum=2", "--json", "-o", str(tmp_path / "out")]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert [row["option"] for row in json.loads(result.stdout)["poll"]["tally"]] == [
        "north",
        "south",
    ]
    assert "Tally" in openpyxl.load_workbook(tmp_path / "out" / "poll.results.xlsx").sheetnames
