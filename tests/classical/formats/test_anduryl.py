import json
from contextlib import suppress
from math import inf, nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sejxl
from sejxl.classical.tables.reader import read_panel
from tests.workflow.tools import run_cli, save_workbook


def build_project(**changes):
    item = {"realization": 2.5, "scale": "uni", "quantiles": [0.05, 0.5, 0.95]} | changes
    return {
        "version": "1.2.1",
        "experts": {"A": {"name": "", "user_weight": 2}, "B": {"user weight": nan}},
        "items": {"S1": item},
        "assessments": {"A": {"S1": [1, 2, 3]}, "B": {"S1": [2, 3, 4]}},
    }


def read_project(folder, content):
    path = folder / "project.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return sejxl.read(path)


def test_the_meuse_project(reference_data):
    path = reference_data / "formats" / "anduryl_meuse.json"
    panel, stored = read_panel(sejxl.read(path)), json.loads(path.read_text())
    assert (len(panel.items), panel.seeds.sum()) == (26, 10)
    assert set(panel.lower) == {0}
    assert set(panel.upper) == {inf}
    answers = [[stored["assessments"][e][item] for item in panel.items] for e in panel.experts]
    np.testing.assert_array_equal(panel.answers, answers)


def test_the_csv_pair_is_the_same_study_as_the_excalibur_pair(reference_data):
    pair = sejxl.read(reference_data / "formats" / "anduryl_tobacco_assessments.csv")
    original = sejxl.read(reference_data / "delft" / "tobacco.dtt")
    pd.testing.assert_frame_equal(sejxl.scores(pair), sejxl.scores(original))


def test_weights_bounds_and_a_common_overshoot(tmp_path):
    study = read_project(tmp_path, build_project(bounds=[0, inf], overshoots=[0.3, 0.3]))
    panel = read_panel(study)
    assert (study.settings.overshoot, panel.lower[0], panel.upper[0]) == (0.3, 0, inf)
    np.testing.assert_array_equal(panel.user_weights, [2, nan])


def test_an_overshoot_of_one_item_is_reported(tmp_path):
    problems = sejxl.check(read_project(tmp_path, build_project(overshoots=[0.3, nan])))
    assert "overshoots of S1 are not used" in " ".join(problems["problem"])


def test_the_older_layout_in_which_answers_name_their_levels(tmp_path):
    old = build_project()
    del old["version"], old["items"]["S1"]["quantiles"]
    old["assessments"] = {x: {"S1": {"0.9": 3, "0.1": 1, "0.5": 2, "0.7": nan}} for x in "AB"}
    panel = read_panel(read_project(tmp_path, old))
    assert panel.levels.tolist() == [0.1, 0.5, 0.9]
    assert panel.answers[0, 0].tolist() == [1, 2, 3]


def test_items_with_different_quantiles_keep_their_own(tmp_path):
    mixed = build_project()
    mixed["items"]["T1"] = {"scale": "uni", "quantiles": [0.05, 0.95]}
    mixed["assessments"]["A"]["T1"] = [1, 2]
    panel = read_panel(read_project(tmp_path, mixed))
    assert panel.level_mask[panel.items.index("T1")].tolist() == [True, False, True]
    run_cli("convert", *tmp_path.glob("*.json"), tmp_path / "copy.json")
    copy = json.loads((tmp_path / "copy.json").read_text())
    assert copy["items"]["T1"]["quantiles"] == [0.05, 0.95]
    assert copy["assessments"]["A"]["T1"] == [1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"name": "a package"}', "not an Anduryl project"),
        ("[1, 2]", "not an Anduryl project"),
        ('{"experts": [], "items": [], "assessments": []}', "not an Anduryl project"),
        ('{"experts": {\n"A"', r"cut short or is not JSON \(line 2\)"),
        ('{"experts": {"A": {}, "A": {}}}', '"A" is given twice'),
        (build_project(quantiles=[0.05, 0.95]), "expert A, item S1 must have a value for each"),
        (build_project(realization="high"), r"item S1\): \"high\" is not a number"),
    ],
)
def test_other_json_gets_a_clear_message(tmp_path, content, message):
    with pytest.raises(sejxl.SejError, match=message):
        read_project(tmp_path, content)


_ANY = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=5,
)


@given(st.sampled_from(["realization", "scale", "quantiles", "bounds", "overshoots"]), _ANY, _ANY)
def test_any_values_give_results_or_our_own_errors(tmp_path_factory, key, value, answer):
    changed = build_project(**{key: value})
    changed["assessments"]["B"]["S1"] = answer or [2, 3, 4]
    with suppress(sejxl.SejError):
        assert len(sejxl.scores(read_project(tmp_path_factory.getbasetemp(), changed))) in (1, 2)


def test_semicolons_and_three_decimals_survive_the_csv_pair(tmp_path):
    rows = [
        ["expert", "item", 0.05, 0.5, 0.95, "realisation", "question"],
        ["a;b", "S1", -1.234, 2.345, 3.456, 1.001, "One; two\nthree"],
        ["a,b", "S1", 1, 2, 3],
    ]
    study = save_workbook(tmp_path / "in.xlsx", {"Answers": rows})
    assert '"a;b" became "a,b~2"' in run_cli("convert", study, tmp_path / "out.csv", "--anduryl")
    lines = (tmp_path / "out_items.csv").read_bytes().splitlines()
    assert lines == [b"ItemID;Realization;Unit;Scale;Question", b"S1;1.0010;;uni;One, two three"]
    panel = read_panel(sejxl.read(tmp_path / "out_assessments.csv"))
    assert panel.answers[1, 0].tolist() == [-1.234, 2.345, 3.456]
