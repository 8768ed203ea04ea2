import io

import openpyxl
import pytest

from sejxl.output.book import Book
from sejxl.output.live import write_live_sheet
from sejxl.output.template import Block, LiveSheet


@pytest.mark.parametrize(
    ("result", "last_row"), [([["id"], *[[n] for n in range(30)]], 35), ("#SEJ no input", 202)]
)
def test_printing_never_cuts_a_result_off_without_a_sign(result, last_row):
    book = Book("Test")
    live = LiveSheet("Live", [[Block("Title", "SEJ_X", rows=200)]])
    write_live_sheet(book, lambda block: ([], result), live)
    sheet = openpyxl.load_workbook(io.BytesIO(book.to_bytes()))["Live"]
    assert sheet.print_area.endswith(f"${last_row}")
    assert (f'IF(A{last_row + 1}="",""," To print all' in sheet["A2"].value) == (last_row < 202)
