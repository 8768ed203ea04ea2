import numpy as np
import pandas as pd
import pytest

import sejxl
from sejxl.classical.tables.reader import read_panel
from tests.workflow.tools import run_cli, save_workbook

DTT = """\
* CLASS ASCII OUTPUT FILE. NQ=   3   QU=   5  50  95
    1      A B    1       log size LOG  1.00000E+0000  2.00000E+0000  3.00000E+0000
    1      A B    2              T UNI -1.00000E+0003  0.00000E+0000  1.50000E-0001
    2        C    1       log size LOG  2.00000E+0000  3.00000E+0000  4.00000E+0000
    2        C    2              T UNI -9.99500E+0002 -9.99600E+0002 -9.99500E+0002
"""
RLS = """\
    2              T -9.99500E+0002 UNI
    1       log size  2.50000E+0000 LOG   How large?
"""


def read_pair(folder, dtt=DTT, rls=RLS):
    (folder / "a.dtt").write_text(dtt, "utf-8")
    (folder / "A.RLS").write_text(rls, "utf-8")
    return sejxl.read(folder / "a.dtt")


def convert_rows(folder, rows):
    header = ["expert", "item", "2.5%", "50%", "97.5%", "realisation"]
    source, copy = (
        save_workbook(
            folder / "in.xlsx",
            {"Answers": [header, *rows], "Settings": [["missing_values", "none"]]},
        ),
        folder / "out.dtt",
    )
    return run_cli("convert", source, copy), sejxl.read(source), sejxl.read(copy)


def test_ids_with_spaces_and_the_codes_for_no_value(tmp_path):
    panel = read_panel(read_pair(tmp_path))
    assert (panel.experts, panel.items) == (("A B", "C"), ("log size", "T"))
    np.testing.assert_array_equal(panel.answers[:, 1], [[-1000, 0, 0.15], [np.nan] * 3])
    np.testing.assert_array_equal(panel.realisations, [2.5, np.nan])


def test_a_line_that_is_cut_short_is_named(tmp_path):
    with pytest.raises(sejxl.InputError, match=r"a\.dtt, line 5"):
        read_pair(tmp_path, DTT[:-20])


def test_we_write_the_columns_that_excalibur_wrote(reference_data, tmp_path):
    source = reference_data / "delft" / "tobacco.dtt"
    run_cli("convert", source, tmp_path / "copy.dtt")
    for ending, width in ((".dtt", 113), (".rls", 39)):
        ours, theirs = (
            [line[:width].rstrip() for line in path.with_suffix(ending).read_bytes().splitlines()]
            for path in (tmp_path / "copy", source)
        )
        assert ours[:11] == theirs[:11]


def test_ids_that_do_not_fit_stay_distinct(tmp_path):
    experts = ["Panellist 1", "Panellist 2", "Panellis", "Dvořák", "王", "李"]
    rows = [
        [expert, "The height of the dike", 1, 2 + at, 9, 3] for at, expert in enumerate(experts)
    ]
    said, before, after = convert_rows(tmp_path, rows)
    assert '"Panellist 1" became "Panell~2"' in said
    assert '"The height of the dike" became "The height of"' in said
    assert set(read_panel(after).experts) == {
        "Panell~2",
        "Panell~3",
        "Panellis",
        "Dvorák",
        "?",
        "?~2",
    }
    assert sorted(sejxl.scores(after)["combined"]) == sorted(sejxl.scores(before)["combined"])


def test_no_digit_is_lost(tmp_path):
    rows = [["A", "S1", 1e6, 1e6 + 0.5, 1e6 + 1, 1e6 + 0.75], ["B", "S1", -1e-120, 0, 1 / 3]]
    said, before, after = convert_rows(tmp_path, rows)
    assert "More were written for 4 values" in said
    np.testing.assert_array_equal(read_panel(after).answers, read_panel(before).answers)
    assert read_panel(after).levels.tolist() == [0.025, 0.5, 0.975]


def test_a_value_equal_to_the_code_for_no_value_is_kept(tmp_path):
    rows = [["A", "S1", -999.6, -999.5, 0, -999.5], ["B", "S1", -2000, -1500, 0]]
    said, before, after = convert_rows(tmp_path, rows)
    assert "-999.5 means no value" in said
    pd.testing.assert_frame_equal(sejxl.scores(after), sejxl.scores(before), rtol=1e-8)


@pytest.mark.parametrize("column", [0, 6, 15, 20])
@pytest.mark.parametrize("width", [0, 2])
def test_a_field_may_be_a_character_narrower_or_wider(tmp_path, column, width):
    def resize_field(lines, index):
        return "".join(x[:index] + " " * width + x[index + 1 :] for x in lines)

    header, *lines = DTT.replace(" A B", "A 12").splitlines(keepends=True)
    rls = resize_field(RLS.splitlines(keepends=True), min(column, 6))
    panel = read_panel(read_pair(tmp_path, header + resize_field(lines, column), rls))
    assert (panel.experts, panel.items) == (("A 12", "C"), ("log size", "T"))
    assert panel.realisations[0] == 2.5


def test_long_values_shift_no_column(tmp_path):
    rows = [["A", "S1", 1, 2, 3, 2], ["A", "S2", 1e7, 1.23456789e7, 2e7, 17408581]]
    *_, after = convert_rows(tmp_path, rows)
    assert read_panel(after).realisations.tolist() == [2, 17408581]
    for name in ("out.dtt", "out.rls"):
        lines = (tmp_path / name).read_text().splitlines()[-2:]
        assert len({(line.index("UNI"), len(line)) for line in lines}) == 1
