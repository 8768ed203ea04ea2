"""ELICIPY directories, with invented questions and people."""

from math import inf

import pytest

import sejxl
from sejxl.classical.tables.reader import read_panel
from tests.samples import write_csv

QUESTIONNAIRE = [
    [
        "IDX",
        "SHORT Q",
        "LONG Q_ENG",
        "LONG Q_ITA",
        "UNITS",
        "SCALE",
        "MINVAL",
        "MAXVAL",
        "REALIZATION",
        "QUEST_TYPE",
        "IDXMIN",
        "IDXMAX",
        "SUM50",
    ],
    [1, "Lake area", "How large?", "Quanto?", "km2", "log", 0, "inf", 340, "seed", 0, 0, 0],
    [1, "Next, wet", "How likely?", "", "%", "uni", 0, 100, "", "target", 1, 2, 100.0],
    [2, "Next, dry", "How likely?", "", "%", "uni", 0, 100, "", "target", 1, 2, 100.0],
    [3, "Lake area", "How large then?", "", "km2", "uni", "-inf", "inf", "", "target", 0, 0, 0],
]


def write_reply(directory, kind, day, surname, values, texts=None):
    texts = texts or [row[1] for row in QUESTIONNAIRE if row[9] == kind]
    header = [
        "First Name",
        "Last Name",
        "Email address",
        "Group(s)",
        *(f"{text} - {x}%ile (0;inf) [u]" for text in texts for x in (5, 50, 95)),
    ]
    (directory / kind).mkdir(exist_ok=True)
    path = directory / kind / f"questionnaire_2025_01_0{day}_10_00_00_Output.csv"
    write_csv(path, [header, ["Ana", surname, f"{surname}@example.org", "1;4", *values]])


@pytest.fixture
def directory(tmp_path):
    write_csv(tmp_path / "questionnaire.csv", QUESTIONNAIRE)
    write_reply(tmp_path, "seed", 1, "Reed", [100, 300, 600])
    write_reply(tmp_path, "seed", 2, "Stone", ["2.00E+02", 320, 900])
    return tmp_path


def test_a_directory_is_one_study(directory):
    write_reply(directory, "target", 3, "Reed", [5, 10, 20, 70, 90, 95, 1, 2, 3])
    panel = read_panel(sejxl.read(directory))
    assert panel.experts == ("Ana Reed", "Ana Stone")
    assert panel.items == ("Lake area (seed 1)", "Lake area (target 3)", "Next, dry", "Next, wet")
    assert panel.answers[0, :, 1].tolist() == [300, 2, 90, 10]
    assert (panel.realisations[0], panel.upper.tolist()) == (340, [inf, inf, 100, 100])
    assert panel.branches == (None, None, *[("targets 1 to 2", 100)] * 2)
    assert panel.groups[0] == ("1", "4")


def test_a_later_reply_replaces_an_earlier_one(directory):
    write_reply(directory, "seed", 5, "Reed", [1, 2, 3])
    study = sejxl.read(directory)
    assert read_panel(study).answers[0].tolist() == [[1, 2, 3]]
    warnings = " ".join(sejxl.check(study)["problem"])
    assert "01_05_10_00_00_Output.csv is later" in warnings
    assert "targets are switched off" in warnings


@pytest.mark.parametrize(
    ("values", "texts", "expected"),
    [
        ([9, 2, 3], None, r"seed/\S+01_05\S+!F2 \(expert Ana Moss"),
        ([1, 2, 3], ["Pond area"], '"Pond area" is not the SHORT Q'),
    ],
)
def test_errors_name_the_reply(directory, values, texts, expected):
    write_reply(directory, "seed", 5, "Moss", values, texts)
    with pytest.raises(sejxl.InputError, match=expected):
        sejxl.read(directory)
