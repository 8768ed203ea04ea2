"""A whole invented call: assign, scoring sheets, collect, decide, feedback and letters."""

import re
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import sejxl
from sejxl.core.errors import InputError
from sejxl.ranking.functions.assignment import assign_reviewers
from tests.samples import run_command, write_workbook

REVIEWERS = {
    "quillon": "Ada Quillon",
    "zabrowski": "Ben Zabrowski",
    "okonjo": "Chi Okonjo",
    "varnhagen": "Dov Varnhagen",
    "itzkoff": "Eve Itzkoff",
}
APPLICANTS = ["Yelverton", "Xanthos", "Wojcik", "Uldall", "Trevanion", "Szabados"]
PROPOSALS = {
    f"GR-10{x}": (f"Survey of site {name[::-1]}", name) for x, name in enumerate(APPLICANTS)
}
SETTINGS = {
    "best": "high",
    "lowest_mark": 1,
    "highest_mark": 10,
    "budget": 250_000,
    "budget_unit": "money",
    "lottery_seed": 7,
    "title": "Spring call",
}
TABLES = {
    "Proposals": [
        ["proposal", "title", "applicant", "cost"],
        *([x, *y, 100_000] for x, y in PROPOSALS.items()),
    ],
    "Reviewers": [
        ["reviewer", "name", "e-mail"],
        *([x, y, f"{x}@example.org"] for x, y in REVIEWERS.items()),
    ],
    "Criteria": [
        ["criterion", "weight", "description"],
        ["Need", 3, "Who gains?"],
        ["Plan", 1, None],
    ],
    "Conflicts": [["proposal", "reviewer"], ["GR-100", "quillon"]],
    "Settings": [["name", "value"], *SETTINGS.items()],
}
FIRST_ROW = 5


def read_archive(path):
    with zipfile.ZipFile(path) as archive:
        return " ".join(archive.read(name).decode("utf-8", "ignore") for name in archive.namelist())


def list_form_proposals(path):
    return [
        row[0]
        for row in openpyxl.load_workbook(path)["Marks"].iter_rows(FIRST_ROW, values_only=True)
    ]


def build_entries(path):
    """Return the cells that a reviewer types, by address."""
    entries = {}
    for row, proposal in enumerate(list_form_proposals(path), FIRST_ROW):
        mark = 9 - int(proposal[-1]) - (path.stem == "okonjo")
        other = "GR-105" if proposal == "GR-104" else "GR-104"
        comment = (
            f"Clear aims in {proposal}, unlike {other} ({PROPOSALS[other][0]}) by "
            f"{PROPOSALS[other][1]}. {REVIEWERS[path.stem]}, {path.stem}@example.org"
        )
        cells = {"C": mark, "D": mark + 1, "F": comment, "G": "Confidential doubt"}
        entries |= {f"{column}{row}": value for column, value in cells.items()}
    return entries


def fill_form(path, entries):
    workbook = openpyxl.load_workbook(path)
    for address, value in entries.items():
        workbook["Marks"][address] = value
    workbook.save(path)


@pytest.fixture
def study(tmp_path):
    pairs = assign_reviewers(TABLES)[["proposal", "reviewer"]].to_numpy().tolist()
    path = write_workbook(
        tmp_path / "call.xlsx", **TABLES, Assignments=[["proposal", "reviewer"], *pairs]
    )
    sejxl.make_forms(path, tmp_path / "forms")
    return path


def collect_form(study, entries, **settings):
    form = study.parent / "forms" / "okonjo.xlsx"
    fill_form(form, build_entries(form) | entries)
    result = sejxl.collect_forms(study, form, **settings)
    return result, " ".join(map(str, result.problems))


def test_collect_names_who_and_what_is_missing(study):
    first, second, *_ = list_form_proposals(study.parent / "forms" / "okonjo.xlsx")
    result, messages = collect_form(study, dict.fromkeys(["C5", "D5", "F5", "G5"]) | {"E6": "Yes"})
    assert "no form from itzkoff (Eve Itzkoff), quillon (Ada Quillon)" in messages
    assert f"okonjo has given no marks for {first}." in messages
    assert f"declares a conflict of interest with {second}" in messages
    assert not result.problems.has_errors
    marks = sejxl.read(result.files[0]).to_frames()["marks"].set_index("proposal")["mark"]
    assert marks[second] == "COI"
    assert first not in marks


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"C5": 11}, r"okonjo.xlsx: Marks!C5 .*above highest_mark"),
        ({"D6": "good"}, r'okonjo.xlsx: Marks!D6 .*"good" is not a number'),
        ({"D5": None}, r"okonjo.xlsx: Marks!D5 .*no mark for Plan"),
        ({"E5": "maybe"}, r"Marks!E5: conflict of interest must be yes or no"),
        ({"A5": "GR-999"}, "not one of the form's proposals"),
        ({"C4": "Plan", "D4": "Need"}, "Undo the changes"),
    ],
)
def test_an_invalid_entry_is_reported_at_its_cell(study, entries, message):
    result, messages = collect_form(study, entries)
    assert re.search(message, messages)
    assert result.problems.has_errors


def test_a_form_with_another_scale_is_refused(study):
    result, messages = collect_form(study, {}, best="low")
    assert "this form has the scale from 1 to 10; 10 is best" in messages
    assert not result.files


def test_forms_need_the_scale(tmp_path):
    tables = TABLES | {"Settings": [["best", "high"]]}
    with pytest.raises(InputError, match="lowest_mark and highest_mark"):
        sejxl.make_forms(write_workbook(tmp_path / "call.xlsx", **tables), tmp_path)


def test_letters_omit_general_comments_and_conflicted_reviews(tmp_path):
    marks = [
        ["proposal", "reviewer", "mark", "Comments", "Comments for authors"],
        [1, "Ann Lee", 8, "Private remark", "Weaker than proposal 2; 2 aims."],
        [1, "Bo Quill", 9, "", "Biased praise"],
        [2, "Ann Lee", 3, "", ""],
    ]
    path = write_workbook(
        tmp_path / "a.xlsx", Marks=marks, Conflicts=[marks[0][:2], [1, "Bo Quill"]]
    )
    sejxl.make_feedback(path, tmp_path, best="high", budget=1, lottery_seed=1)
    letter = read_archive(tmp_path / "applicants" / "1 - letter.docx")
    assert "Weaker than [another proposal]; 2 aims." in letter
    assert "Private remark" not in letter
    assert "Biased praise" not in letter


def test_whole_call_through_libreoffice(libreoffice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_workbook(tmp_path / "call.xlsx", **TABLES)
    assert run_command("assign", "call.xlsx", "-o", "assigned.xlsx").returncode == 0
    pairs = pd.read_excel("assigned.xlsx", "Assignments")
    forms = sejxl.make_forms("assigned.xlsx").files
    assert len(forms) == len(REVIEWERS)
    Path("returned").mkdir()
    for form in forms:
        own = list(pairs["proposal"][pairs["reviewer"] == form.stem])
        assert list_form_proposals(form) == own
        others = [
            text for x, (title, _) in PROPOSALS.items() if x not in own for text in (x, title)
        ]
        colleagues = [name for name in REVIEWERS if name != form.stem]
        content = read_archive(form).casefold()
        assert REVIEWERS[form.stem].casefold() in content
        assert [
            x for x in (*others, *colleagues, *APPLICANTS, "250000") if x.casefold() in content
        ] == []
        with libreoffice.open(form) as book:
            for address, value in build_entries(form).items():
                book.set(f"Marks!{address}", [[value]])
            book.save_as(f"returned/{form.name}")
    assert "GR-100" not in list_form_proposals("forms/quillon.xlsx")

    collected = sejxl.collect_forms("assigned.xlsx", "returned", "marked.xlsx")
    assert not collected.problems.has_errors
    assert "5 of 5 reviewers" in collected.message
    assert run_command("run", "marked.xlsx").returncode == 0
    assert list(sejxl.funding("marked.xlsx")["outcome"][:3]) == ["funded", "funded", "reserve"]
    with libreoffice.open("marked.xlsx") as book:
        decisions = {
            "A2": "GR-101",
            "B2": "withdrawn",
            "C2": "Wojcik told us",
            "A3": "GR-100",
            "B3": "fund",
            "C3": "Cut by Okonjo",
            "D3": 80_000,
        }
        for address, value in decisions.items():
            book.set(f"Decisions!{address}", [[value]])
        book.save_as("decided.xlsx")

    assert not sejxl.make_feedback("decided.xlsx").problems.has_errors
    expected = [
        "amount awarded is 80,000",
        "has been withdrawn",
        "amount awarded is 100,000",
        *(f"number {x} on the reserve list" for x in (1, 2, 3)),
    ]
    for proposal, outcome in zip(PROPOSALS, expected, strict=True):
        content = read_archive(Path("feedback", "applicants", f"{proposal} - letter.docx"))
        assert outcome in content
        assert f"Dear {PROPOSALS[proposal][1]}" in content
        assert content.count(f"Clear aims in {proposal}") == 3 * (proposal != "GR-101")
        others = [text for x, texts in PROPOSALS.items() if x != proposal for text in (x, *texts)]
        secrets = *others, *REVIEWERS, *REVIEWERS.values(), "Confidential doubt", "@example"
        assert [x for x in secrets if x.casefold() in content.casefold()] == []
    for reviewer in REVIEWERS:
        content = read_archive(Path("feedback", "reviewers", f"{reviewer} - feedback.xlsx"))
        assert [name for name in (*REVIEWERS, *APPLICANTS) if name in content] == [reviewer]
        assert ("(stricter)" in content) == (reviewer == "okonjo")
