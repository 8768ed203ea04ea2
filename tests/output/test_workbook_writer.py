import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sejxl.output.book import Book
from sejxl.output.charts import ChartDrawer
from sejxl.output.report import Chart, ColumnStyle, Section, Series
from sejxl.output.sections import write_section


def write_and_load(section):
    book = Book("Test")
    write_section(book, section, drawer := ChartDrawer(book))
    drawer.write_chart_data()
    return openpyxl.load_workbook(io.BytesIO(book.to_bytes()))


@pytest.mark.parametrize("large", [False, True])
def test_raw_rows_keep_their_types_and_text_stays_text(large):
    rows = [
        ("=1+1", "<r>&</r>", " padded ", "two\nlines", "专家"),
        (1, -2.5, True, None, datetime.datetime(2020, 5, 2, 12)),
        (np.float64(0.1), np.nan, None, 1e-300, None),
    ]
    book = Book("Test", large=large)
    sheet = book.add_sheet("Data")
    book.write_cell(sheet, 0, 0, "header")
    book.write_rows(sheet, 1, rows, [book.get_format(bold=True)], {})
    loaded = openpyxl.load_workbook(io.BytesIO(book.to_bytes()))["Data"]
    assert list(loaded.values)[1:] == [*rows[:2], (0.1, None, None, 1e-300, None)]
    assert (loaded["A2"].data_type, loaded["A2"].font.b) == ("s", True)


def test_styles_totals_and_filters():
    table = pd.DataFrame({"group": ["A", "A", "B"], "state": ["in", "out", "in"], "sum": [5, 2, 4]})
    styles = {
        "state": ColumnStyle("Outcome", labels={"in": "accepted"}, colours={"in": "main"}),
        "sum": ColumnStyle(number_format="#,##0", has_total=True),
    }
    sheet = write_and_load(Section("k", "T", "", table, styles=styles, group_by="group"))["T"]
    assert list(sheet.iter_rows(4, max_col=3, values_only=True)) == [
        ("Group", "Outcome", "Sum"),
        ("A", "accepted", 5),
        ("A", "out", 2),
        ("B", "accepted", 4),
        (None, None, None),
        ("Total, A", None, 7),
        ("Total, B", None, 4),
        ("Total", None, 11),
    ]
    assert (sheet.auto_filter.ref, sheet.freeze_panes) == ("A4:C7", "A5")
    assert [sheet[x].fill.fill_type for x in ("C5", "C6")] == ["solid", None]


def test_a_chart_refers_to_its_values_and_names_stay_text():
    name = "Sheet1!$A$1"
    series = Series(name, [1.5, np.nan], low=[1, np.nan], high=[4, np.nan], labels=["=A1", ""])
    workbook = write_and_load(
        Section("k", "T", "", charts=[Chart(name, "", "", [series], [name, "b"])])
    )
    (chart,) = workbook["T"]._charts
    (native,) = chart.series

    def read_values(reference):
        sheet, cells = reference.f.split("!")
        return [cell.value for cell in workbook[sheet.strip("'")][cells][0]]

    assert read_values(native.val.numRef) == [1.5, None]
    assert read_values(native.errBars.plus.numRef) == [2.5, None]
    assert read_values(native.errBars.minus.numRef) == [0.5, None]
    assert read_values(native.cat.strRef) == [name, "b"]
    assert (native.tx.v, native.tx.strRef, chart.title.tx.strRef) == (name, None, None)
