import errno
import locale
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import sejxl
from benchmarks import harness
from sejxl.classical.numerics.model import Model
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.tables.reader import read_panel
from tests.workflow import tools
from tests.workflow.tools import compute_results, read_rows, run_cli, save_workbook

FILE_NAMES = ["study.xlsx", "study.csv", "study.dtt", "study.json", "study_assessments.csv"]


def assert_same(source, *copies):
    original, *others = map(sejxl.read, (source, *copies))
    for function in (sejxl.scores, sejxl.compare):
        expected = function(original)
        for other in others:
            pd.testing.assert_frame_equal(function(other), expected, rtol=1e-12, atol=0)


@pytest.fixture(scope="module")
def converted(reference_data, tmp_path_factory):
    """Each of the 50 studies, passed from format to format and back to the first."""
    chains = {}
    for source in sorted((reference_data / "delft").glob("*.[dD][tT][tT]")):
        directory, chain = tmp_path_factory.mktemp("chain"), [source]
        for step, name in enumerate([*FILE_NAMES[:2], *FILE_NAMES[3:], "study.dtt"]):
            chain.append(directory / str(step) / name)
            run_cli("convert", *chain[-2:])
        chains[source.stem] = chain
    assert len(chains) == 50
    return chains


@pytest.mark.slow
def test_the_delft_studies_keep_their_scores_through_every_format(converted):
    for chain in converted.values():
        assert_same(*chain)


def _drop_incomplete_answers(answers):
    return np.where(np.isnan(answers).any(axis=2, keepdims=True), np.nan, answers)


@pytest.mark.slow
def test_anduryl_opens_what_we_write(converted, tmp_path):
    if not harness.PEERS.is_dir():
        pytest.skip("no Anduryl: set SEJXL_PEERS to an environment that has it")
    run_cli("new", "elicitation", tmp_path / "example.xlsx", "--example")
    own = [tmp_path / name for name in ("a.json", "b_assessments.csv", "c.dtt")]
    for path in own:
        run_cli("convert", tmp_path / "example.xlsx", path)
    written = [*own, *(path for chain in converted.values() for path in chain[3:])]
    items = {path: path.with_name(path.name.replace("assessments", "items")) for path in written}
    request = [list(map(str, dict.fromkeys(pair))) for pair in items.items()]
    theirs = harness.run_peer(str(Path(__file__).with_name("open_in_anduryl.py")), request)
    for path, found in zip(written, theirs, strict=True):
        study = sejxl.read(path)
        panel = read_panel(study)
        items = panel.items
        if path.suffix == ".dtt":  # which Anduryl reads in the system's encoding, not EXCALIBUR's
            items = [x.encode("cp1252").decode(locale.getencoding(), "replace") for x in items]
        order = [found["items"].index(item) for item in items]
        assert tuple(found["experts"]) == panel.experts
        answers = panel.answers
        if path.suffix == ".dtt":  # where Anduryl has a whole range of codes for no value
            answers = np.where((answers >= -1000) & (answers <= -990), np.nan, answers)
        np.testing.assert_array_equal(np.array(found["answers"])[:, order], answers)
        np.testing.assert_array_equal(np.array(found["realisations"])[order], panel.realisations)
        # Without those answers Anduryl scores another study, and so must we.
        information = Model(
            replace(panel, answers=_drop_incomplete_answers(answers)),
            study.get_options(ClassicalOptions),
        )
        information = information.expert_scores.information
        np.testing.assert_allclose(found["information"], information, rtol=1e-9, err_msg=str(path))


@pytest.mark.parametrize("kind", ["elicitation", "dependence", "review"])
@pytest.mark.slow
def test_every_kind_goes_to_csv_and_back(tmp_path, kind):
    run_cli("new", kind, tmp_path / "example.xlsx", "--example")
    assert "warning" not in run_cli(
        "convert", tmp_path / "example.xlsx", tmp_path / "csv" / "a.csv"
    )
    run_cli("convert", min((tmp_path / "csv").iterdir()), tmp_path / "back.xlsx")
    before, after = (compute_results(tmp_path / name) for name in ("example.xlsx", "back.xlsx"))
    for name in before.keys() - {"problems", "read_log", "read_summary", "audit"}:
        pd.testing.assert_frame_equal(pd.DataFrame(after[name]), pd.DataFrame(before[name]))
    if kind != "elicitation":
        output = run_cli("convert", tmp_path / "back.xlsx", tmp_path / "a.dtt", status=1)
        assert f"EXCALIBUR cannot hold a {kind}" in output


def test_a_simple_study_is_one_csv_file(tmp_path):
    rows = [
        ["expert", "item", "5%", "50%", "95%", "realisation"],
        ["A", "S2", "1,5", "2", "1.000,25", "3"],
        [None, "S1", "10%", "20%", "30%", "25%"],
    ]
    run_cli(
        "convert", save_workbook(tmp_path / "in.xlsx", {"Data": rows}), tmp_path / "out" / "a.csv"
    )
    (path,) = (tmp_path / "out").iterdir()
    assert read_rows(path)[1:] == [["A", "S2", "1.5", "2", "1000.25", "3"], ["A", *rows[2][1:]]]


def test_what_a_format_cannot_hold_is_said(tmp_path):
    tables = tools.build_tables()
    tables["Items"][4][6] = 150
    tables["Items"][5][4] = 300
    tables["Experts"][0] += ["include", "weight", "phone"]
    tables["Experts"][1] += ["no", 1, "12"]
    tables["Experts"].append(["qx-late"])
    tables["Answers"][-1][4] = None
    tables["Answers"].insert(0, ["A title"])
    tables |= {"Settings": [["method", "item"], ["overshoot", 0.2]], "Minutes": [["We met"]]}
    study = save_workbook(tmp_path / "study.xlsx", tables)
    always = [
        "switched off, so these are left out: qx-north",
        "without answers, so these are left out: qx-late",
        "1 answer became unanswered",
        "realisation of a target, so it is left out for T1",
        "method = item",
        "phone",
        "row 1 of Answers",
        "sheet Minutes",
    ]
    bounds = [
        "min and max. Without the bounds, the experts' information changes",
        "overshoot = 0.2",
    ]
    for name, lost in [
        ("a.json", []),
        ("b_assessments.csv", [*bounds, "name, weight"]),
        ("c.dtt", [*bounds, "name, weight", "unit, min"]),
    ]:
        output = run_cli("convert", study, tmp_path / name)
        assert [
            x for x in (*always, *bounds, "name, weight", "unit, min") if x in output
        ] == always + lost
    assert_same(study, tmp_path / "a.json")


def test_a_study_with_mistakes_goes_only_to_a_workbook_and_keeps_them(tmp_path):
    source = tmp_path / "old.csv"
    source.write_text("expert;item;5%;50%;95%;truth\nA;S1;3;2;4;1\nB;S1;1;1.234;5000;2\n")
    assert "quantiles must increase" in run_cli("convert", source, tmp_path / "a.json", status=1)
    assert not (tmp_path / "a.json").exists()
    assert "3 errors" in run_cli("convert", source, tmp_path / "a.xlsx", status=1)
    assert "3 errors" in run_cli("check", tmp_path / "a.xlsx", status=1)


def test_each_study_of_a_workbook_gets_a_file(tmp_path):
    answers = tools.build_tables()["Answers"]
    study = save_workbook(tmp_path / "all.xlsx", {"Spring": answers[:13], "Autumn": answers})
    run_cli("convert", study, tmp_path / "out" / "a.csv")
    assert len(read_rows(tmp_path / "out" / "a - Spring.csv")) == 13
    assert len(read_rows(tmp_path / "out" / "a - Autumn.csv")) == len(answers)


@pytest.mark.slow
def test_ids_like_formulas_stay_text_in_everything_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = dict(zip(tools.NAMES, ["=1+1", "@x", "-2", "+y"], strict=True))
    tables = {
        name: [[odd.get(cell, cell) for cell in row] for row in rows]
        for name, rows in tools.build_tables().items()
    }
    tables["Experts"] = [["expert"], *([name] for name in odd.values())]
    save_workbook("study.xlsx", tables)
    run_cli("forms", "study.xlsx")
    run_cli("forms", "study.xlsx", "--second-round", "-o", "again")
    run_cli("collect", "study.xlsx", "again", "-o", "collected.xlsx")
    run_cli("feedback", "study.xlsx")
    run_cli("anonymise", "study.xlsx", "public.csv")
    copies = [f"{index}/{name}" for index, name in enumerate(FILE_NAMES)]
    for copy in copies:
        run_cli("convert", "study.xlsx", copy)
    assert_same("study.xlsx", "collected.xlsx", *copies)
    for path in tmp_path.rglob("*.xlsx"):
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert all(x.data_type == "s" for x in cells if str(x.value) in odd.values()), path
    for path in tmp_path.rglob("*.csv"):
        assert not {
            *path.read_text("utf-8-sig").replace(";", ",").replace("\n", ",").split(",")
        } & {*odd.values()}
    assert "'=1+1" in Path("public.private-key.csv").read_text("utf-8-sig")


@pytest.mark.parametrize(
    ("there", "name"),
    [("a.xlsx", "a.xlsx"), ("A.RLS", "a.dtt"), ("a.dtt", "a.rls"), ("a_settings.csv", "a.csv")],
)
def test_no_file_is_replaced_or_mixed_in(tmp_path, there, name):
    study = save_workbook(tmp_path / "study.xlsx", tools.build_tables())
    (tmp_path / there).write_text("mine")
    assert "already exists" in run_cli("convert", study, tmp_path / name, status=1)
    assert {path.name for path in tmp_path.iterdir()} == {"study.xlsx", there}
    assert (tmp_path / there).read_text() == "mine"


def test_a_full_disk_leaves_no_half_of_a_pair(tmp_path, monkeypatch):
    study, write = save_workbook(tmp_path / "study.xlsx", tools.build_tables()), Path.write_bytes

    def write_until_full(path, content):
        write(path, content[:50] if ".dtt" in path.name else content)
        if ".dtt" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    (line,) = run_cli("convert", study, tmp_path / "a.dtt", status=1).splitlines()
    assert "the disk is full" in line
    assert list(tmp_path.iterdir()) == [study]


@pytest.mark.parametrize("command", ["forms", "feedback", "anonymise", "convert", "collect"])
def test_an_unreadable_study_costs_one_line(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("cut.xlsx").write_bytes(b"PK\x03\x04 and no more")
    more = [] if command in ("forms", "feedback") else ["out.xlsx"]
    (line,) = run_cli(command, "cut.xlsx", *more, status=1).splitlines()
    assert "cut.xlsx: the file is damaged" in line
    assert len(list(tmp_path.iterdir())) == 1


def test_a_format_that_is_not_written_is_wrong_usage(tmp_path):
    assert ".xlsx" in run_cli("convert", tmp_path / "in.csv", tmp_path / "out.pdf", status=2)


@pytest.mark.parametrize("name", ["copy.xlsx", "copy.csv", "out/a.results.xlsx"])
@pytest.mark.slow
def test_a_mapped_study_is_written_so_that_it_needs_no_mapping(tmp_path, name):
    rows = [["P1", "Ann", "7,5"], ["P1", "Mean", "3,5"], ["P2", "Ann", 4], ["P2", "Mean", 9]]
    sheets = {"Marks": [["proposal", "reviewer", "Verdict"], *rows]}
    source = save_workbook(tmp_path / "a.xlsx", sheets)
    options = ["--map", "Verdict=mark", "--map", "Mean=reviewer", "--set", "best=high"]
    output = (
        ["run", source, "-o", tmp_path / "out"]
        if "/" in name
        else ["convert", source, tmp_path / name]
    )
    run_cli(*output, *options, "--set", "decimal=comma")
    assert sejxl.read(tmp_path / name).to_frames()["marks"]["mark"].tolist() == [7.5, 3.5, 4, 9]


def test_a_column_that_is_mapped_to_ignore_is_not_written(tmp_path):
    tables = tools.build_tables()
    tables["Experts"][0].append("exclude")
    tables["Experts"][1].append("yes")
    source = save_workbook(tmp_path / "a.xlsx", tables)
    output = run_cli("convert", source, tmp_path / "b.csv", "--map", "exclude=ignore")
    assert "left out: column exclude of Experts" in output
    assert len(sejxl.scores(tmp_path / "b.csv")) == 4
