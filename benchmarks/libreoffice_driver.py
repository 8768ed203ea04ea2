"""Runs in a Python that has LibreOffice's `uno`, and executes libreoffice.py's JSON requests."""

import json
import sys
import time

import uno
from com.sun.star.beans import PropertyValue
from com.sun.star.connection import NoConnectException

FORMULA_CELLS = 16
FILTERS = {
    "xlsx": "Calc MS Excel 2007 XML",
    "xls": "MS Excel 97",
    "ods": "calc8",
    "pdf": "calc_pdf_Export",
}


def build_properties(**values):
    return tuple(PropertyValue(Name=name, Value=value) for name, value in values.items())


def connect_desktop(pipe):
    local = uno.getComponentContext()
    resolver = local.ServiceManager.createInstance("com.sun.star.bridge.UnoUrlResolver")
    for _ in range(1200):
        try:
            context = resolver.resolve(f"uno:pipe,name={pipe};urp;StarOffice.ComponentContext")
            return context.ServiceManager.createInstance("com.sun.star.frame.Desktop")
        except NoConnectException:
            time.sleep(0.05)
    raise TimeoutError("LibreOffice did not start")


class Driver:
    def __init__(self, pipe):
        self.desktop = connect_desktop(pipe)
        self.books = []

    def open_book(self, _, url):
        # MacroExecutionMode 0: a document's own macros never run, as under the default security.
        options = build_properties(Hidden=True, MacroExecutionMode=0)
        book = self.desktop.loadComponentFromURL(url, "_blank", 0, options)
        if book is None:
            raise OSError(f"LibreOffice cannot open {url}")
        self.books.append(book)
        return len(self.books) - 1

    def terminate_office(self, _):
        self.desktop.terminate()

    def close_book(self, book):
        book.close(True)

    def list_sheets(self, book):
        return book.Sheets.ElementNames

    def recalculate_all(self, book):
        book.calculateAll()

    def save_as(self, book, url):
        book.storeToURL(url, build_properties(FilterName=FILTERS[url.rpartition(".")[2]]))

    def set_values(self, book, address, rows):
        first = get_range(book, address, create=True)
        origin = first.RangeAddress
        right, bottom = origin.StartColumn + len(rows[0]) - 1, origin.StartRow + len(rows) - 1
        block = first.Spreadsheet.getCellRangeByPosition(
            origin.StartColumn, origin.StartRow, right, bottom
        )
        block.setDataArray([["" if value is None else value for value in row] for row in rows])

    def type_text(self, book, address, text):
        get_range(book, address, create=True).setPropertyValue("FormulaLocal", text)

    def enter_formula(self, book, address, formula):
        get_range(book, address, create=True).setArrayFormula(formula)

    def get_values(self, book, address):
        block = get_range(book, address)
        return [
            [
                block.getCellByPosition(c, r).String if value is None else value
                for c, value in enumerate(row)
            ]
            for r, row in enumerate(block.getDataArray())
        ]

    def list_formulas(self, book):
        addresses = {}
        for name in book.Sheets.ElementNames:
            for block in book.Sheets.getByName(name).queryContentCells(FORMULA_CELLS):
                for r, row in enumerate(block.getFormulaArray()):
                    for c, formula in enumerate(row):
                        if "SEJ_" in formula.upper() and (name, formula) not in addresses:
                            addresses[name, formula] = get_array_address(
                                block.getCellByPosition(c, r)
                            )
        return {address: formula for (_, formula), address in addresses.items()}


def get_array_address(cell):
    cursor = cell.Spreadsheet.createCursorByRange(cell)
    if cell.getArrayFormula():
        cursor.collapseToCurrentArray()
    return f"{cell.Spreadsheet.Name}!{cursor.AbsoluteName.rpartition('.')[2].replace('$', '')}"


def get_range(book, address, create=False):
    name, separator, cells = address.rpartition("!")
    name = name if separator else cells
    if create and not book.Sheets.hasByName(name):
        book.Sheets.insertNewByName(name, book.Sheets.Count)
    sheet = book.Sheets.getByName(name)
    if separator:
        return sheet.getCellRangeByName(cells)
    cursor = sheet.createCursor()
    cursor.gotoEndOfUsedArea(False)
    end = cursor.RangeAddress
    return sheet.getCellRangeByPosition(0, 0, end.EndColumn, end.EndRow)


if __name__ == "__main__":
    driver = Driver(sys.argv[1])
    for line in sys.stdin:
        action, number, arguments = json.loads(line)
        try:
            book = None if number is None else driver.books[number]
            reply = {"result": getattr(driver, action)(book, *arguments)}
        except Exception as error:
            reply = {"error": f"{action}{arguments!s:.200}: {type(error).__name__} {error}"}
        print(json.dumps(reply), flush=True)
