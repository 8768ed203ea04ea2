import openpyxl
import pytest

import sejxl
from sejxl.study.redaction import Redactor
from tests.workflow import tools
from tests.workflow.tools import (
    NAMES,
    PEOPLE,
    compute_results,
    find_in_file,
    read_rows,
    run_cli,
    save_workbook,
)


def build_study_with_names():
    """A study that names its experts wherever it can."""
    tables = tools.build_tables()
    tables["Items"][0].append("Krin's source")
    tables["Items"][1][1] = "Depth, as PLOM DRALKE sounded it (zyxa.w@example.org)"
    tables["Items"][2][2] = "% of Jovu's ferries"
    tables["Items"][3].append("ask qx-east")
    for row in (*tables["Items"], *tables["Answers"]):
        row[:2] = [{"T1": "Wuvort_T", "T2": "Krin_T"}.get(cell, cell) for cell in row[:2]]
    tables["Answers"][0].append("comment")
    tables["Answers"][1].append("I agree with Dralke")
    tables["Answers"].insert(0, ["Collected by Zyxa"])
    return tables | {"Settings": [["field", "Jovu's field"]], "Wuvort": [["notes on Krin"]]}


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "dtt", "json"])
@pytest.mark.slow
def test_no_name_remains_in_any_part(tmp_path, suffix):
    study = save_workbook(tmp_path / "Dralke.xlsx", build_study_with_names())
    book = openpyxl.load_workbook(study)
    book.properties.creator = book.properties.title = "Zyxa Wuvort"
    book.save(study)
    public = tmp_path / "public" / f"study.{suffix}"
    output = run_cli("anonymise", study, public, "--key", tmp_path / "key.csv")
    assert "columns of Answers are left out: comment" in output
    assert 'a name was removed from "Wuvort_T"' in output
    for path in public.parent.iterdir():
        assert not find_in_file(path, [*PEOPLE, "plom", "example.org"])
    key = read_rows(tmp_path / "key.csv")[1:]
    assert {expert: name for _, _, expert, name in key} == NAMES
    before = {row.pop("expert"): row for row in compute_results(study)["scores"]}
    after = {row.pop("expert"): row for row in compute_results(public)["scores"]}
    assert all(after[code] == pytest.approx(before[expert]) for code, _, expert, _ in key)


def test_codes_and_order_differ_from_run_to_run(tmp_path):
    experts = [f"panellist {number}" for number in range(30)]
    rows = [[expert, "S1", 1, 2 + index, 40] for index, expert in enumerate(experts)]
    study = save_workbook(
        tmp_path / "s.xlsx", {"Answers": [["expert", "item", 0.05, 0.5, 0.95], *rows]}
    )
    orders, codes = [], []
    for name in ("one", "two"):
        run_cli("anonymise", study, tmp_path / f"{name}.csv")
        written = read_rows(tmp_path / f"{name}.csv")[1:]
        orders.append([row[3] for row in written])
        codes.append([row[0] for row in written])
    assert orders[0] != orders[1]
    assert all(each == sorted(each) for each in codes)
    assert len({*codes[0], *codes[1]}) > 55


@pytest.mark.slow
def test_a_dependence_study(tmp_path):
    study, public = tmp_path / "study.xlsx", tmp_path / "public.xlsx"
    run_cli("new", "dependence", study, "--example")
    run_cli("anonymise", study, public)
    key = {code: name for code, _, name, _ in read_rows(tmp_path / "public.private-key.csv")[1:]}
    assert not find_in_file(
        public, [text for x in "ABCDEF" for text in (f"Expert {x}<", f"<t>{x}<")]
    )
    before = {row.pop("expert"): row for row in compute_results(study)["dcalibration"]}
    after = {key[row.pop("expert")]: row for row in compute_results(public)["dcalibration"]}
    assert after.keys() == before.keys()
    assert all(after[expert] == pytest.approx(before[expert]) for expert in before)


@pytest.mark.parametrize(
    ("corner", "options", "hidden"),
    [("proposal", [], False), ("proposal", ["--proposals"], True), ("applicant", [], True)],
)
@pytest.mark.slow
def test_a_grid_of_marks(tmp_path, corner, options, hidden):
    proposals = ["Orlav", "Tessik", "Umbrel"]
    marks = [[5, 4, "COI", 4], [3, 3, 2, None], [1, 2, 2, 1]]
    grid = [
        [corner, *NAMES.values()],
        *([x, *row] for x, row in zip(proposals, marks, strict=True)),
    ]
    study = save_workbook(tmp_path / "call.xlsx", {"Marks": grid, "Settings": [["best", "high"]]})
    run_cli("anonymise", study, tmp_path / "public.xlsx", *options)
    assert find_in_file(tmp_path / "public.xlsx", PEOPLE + proposals) == (
        [] if hidden else proposals
    )
    before, after = (compute_results(path)["rank"] for path in (study, tmp_path / "public.xlsx"))
    assert [row["score"] for row in after] == pytest.approx([row["score"] for row in before])


@pytest.mark.slow
def test_neither_file_is_written_without_the_other(tmp_path):
    study = save_workbook(tmp_path / "study.xlsx", tools.build_tables())
    (tmp_path / "key.csv").write_text("the key of last year")
    run_cli("anonymise", study, tmp_path / "out.xlsx", "--key", tmp_path / "key.csv", status=1)
    run_cli("anonymise", study, tmp_path / "out.csv", "--key", tmp_path / "out_items.csv", status=1)
    run_cli("anonymise", study, study / "out.xlsx", "--key", tmp_path / "new.csv", status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["key.csv", "study.xlsx"]


@pytest.mark.parametrize(
    ("person", "text", "clean"),
    [
        ("José van der Berg", "JOSE's van, near der berg", "[name]'s van, near der [name]"),
        ("Ann McDonald", "AnnMcDonald2019 and an n", "[name]2019 and an n"),
        ("A", "A dike that expert A built", "A dike that [name] built"),
        ("12", "12 days, says reviewer 12", "12 days, says [name]"),
        ("Expert B", "An expert's plan B", "An expert's plan B"),
        ("Ex1", "ex1_q2 and Ex12", "[name]_q2 and Ex12"),
        ("Wei Li", "Li's line, by Wei", "[name]'s line, by [name]"),
        ("Do Nam", "Nam, what do we do?", "[name], what do we do?"),
        ("王伟", "据王伟说", "据[name]说"),
        ("Ольга", "ОЛЬГА и Ольгерд", "[name] и Ольгерд"),
    ],
)
def test_names_in_text(person, text, clean):
    assert Redactor([person]).redact_text(text) == clean


@pytest.mark.parametrize(("table", "title"), [("Experts", "Surname"), ("Answers", "Expert name")])
@pytest.mark.slow
def test_names_are_known_from_any_column_of_names(tmp_path, table, title):
    tables = tools.build_tables() | {"Experts": [["expert"], *([expert] for expert in NAMES)]}
    tables["Items"][1][1] = "Depth as Dralke sounded it"
    tables[table] = [[*row, NAMES.get(row[0], title)] for row in tables[table]]
    run_cli("anonymise", save_workbook(tmp_path / "a.xlsx", tables), tmp_path / "b.xlsx")
    assert not find_in_file(tmp_path / "b.xlsx", PEOPLE)


@pytest.mark.parametrize("header", ["Name and affiliation", "who", "E-mail"])
@pytest.mark.slow
def test_any_text_in_an_experts_row_identifies_them(tmp_path, header):
    tables = tools.build_tables()
    tables["Experts"] = [
        ["expert", header],
        *([x, f"{y}, Harbour Board"] for x, y in NAMES.items()),
    ]
    tables["Items"][2][1] = "Late ferries in the Dralke survey"
    run_cli("anonymise", save_workbook(tmp_path / "a.xlsx", tables), tmp_path / "b.xlsx")
    assert find_in_file(tmp_path / "b.xlsx", [*PEOPLE, "of the harbour"]) == ["of the harbour"]


def test_coded_proposals_do_not_draw_the_lottery_again(tmp_path):
    marks = [["proposal", "reviewer", "mark"], ["P1", "Krin", 3], ["P2", "Krin", 3]]
    study = save_workbook(tmp_path / "a.xlsx", {"Marks": marks, "Settings": [["lottery_seed", 7]]})
    assert "lottery_seed is left out" in run_cli(
        "anonymise", study, tmp_path / "b.csv", "--proposals"
    )
    assert sejxl.read(tmp_path / "b.csv").settings.lottery_seed is None
