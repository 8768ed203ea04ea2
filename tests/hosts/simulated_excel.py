"""The built add-in's VBA, run by pyOpenVBA's interpreter on its model of Excel. This is not Excel.

On Windows its two DLL calls reach xlwings' real DLL and COM server, and elsewhere a stub.
"""

import re
import sys
from copy import copy
from datetime import datetime

import pytest
from pyopenvba import ExcelFile
from pyopenvba.apps.excel import ExcelApplication
from pyopenvba.interpreter._objects import MemberSpec, VBAObject, method
from pyopenvba.interpreter._values import (
    EMPTY,
    MISSING,
    VBAArray,
    VBADate,
    VBAErrorValue,
    VBAInt,
)

from tests.hosts import xlwings_stub as xlwings

if sys.platform == "win32":
    from tests.hosts.xlwings_dll import Connection
else:
    from tests.hosts.xlwings_stub import Connection

patches_server = pytest.mark.skipif(sys.platform == "win32", reason="the server is another process")

DLL = """
Public Com As Object, Addin As Object, StartError As String, DllFound As Long, Starts As Long
Public LoadedDll As String, CommandLine As String

Public Function StrPtr(text)
    StrPtr = text
End Function

Public Function LoadLibraryW(path)
    LoadedDll = path
    Com.LoadDll path
    LoadLibraryW = DllFound
End Function

Public Function XLPyDLLActivateAuto(result, command, mode)
    CommandLine = command
    Starts = Starts + 1
    If StartError = "" Then Set result = Com.ActivateServer(command) Else result = StartError
    XLPyDLLActivateAuto = Len(StartError)
End Function
"""


def to_python(value):
    """A VBA value as pywin32 delivers it."""
    if isinstance(value, VBAArray):
        items = [to_python(item) for item in value.elements()]
        if value.dimensions == 1:
            return tuple(items)
        height = value.bounds[0][1] - value.bounds[0][0] + 1
        return tuple(tuple(items[row::height]) for row in range(height))
    if isinstance(value, VBAErrorValue):
        return xlwings.ERROR_BASE + value.number
    if isinstance(value, VBADate):
        return value.to_datetime()
    if isinstance(value, VBAInt):
        return int(value)
    assert not isinstance(value, VBAObject), "no part of Excel is handed to Python"
    return None if value is EMPTY else xlwings.OMITTED if value is MISSING else value


def to_vba(value, first=0):
    if isinstance(value, list) and isinstance(value[0], list):
        bounds = [(first, len(value) - 1 + first), (first, len(value[0]) - 1 + first)]
        return VBAArray(bounds, items=[to_vba(v) for c in zip(*value, strict=True) for v in c])
    if isinstance(value, list):
        return VBAArray([(first, len(value) - 1 + first)], items=[to_vba(v) for v in value])
    if isinstance(value, datetime):
        return VBADate.from_datetime(value)
    assert isinstance(value, str | int | float | VBAErrorValue | None), (
        f"COM cannot carry {value!r}"
    )
    return EMPTY if value is None else float(value) if type(value) is int else value


def to_lists(value):
    value = to_python(value)
    return (
        [list(v) if isinstance(v, tuple) else v for v in value] if type(value) is tuple else value
    )


def add_member(target, name, implementation):
    """Give one object of the model a member that pyOpenVBA lacks, or a watched one."""
    target._vba_members = copy(target._vba_members)
    parameters = implementation.__code__.co_varnames[: implementation.__code__.co_argcount]
    target._vba_members[name.lower()] = MemberSpec(
        name, "method", lambda _, *values: implementation(*values), parameters=parameters
    )


def create_stub(**members):
    stub = VBAObject()
    for name, implementation in members.items():
        add_member(stub, name, implementation)
    return stub


class Server(VBAObject):
    def __init__(self):
        self.connection = Connection()

    @method
    def LoadDll(self, path):
        self.connection.load_dll(path)

    @method
    def ActivateServer(self, command):
        self.connection.activate_server(command)
        return self

    @method
    def CallUDF(self, module, name, arguments):
        return to_vba(self.connection.call_udf(module, name, to_python(arguments)))


class SimulatedExcel(ExcelApplication):
    def __init__(self, addin, workbook=None, this_workbook="ThisWorkbook"):
        super().__init__()
        self.book = self.open_workbook(workbook) if workbook else self.add_workbook()
        with ExcelFile(addin) as file:
            self.sources = file.vba_modules()
        for name, source in self.sources.items():
            if name.startswith("Sejxl"):
                source = source.replace("ThisWorkbook", this_workbook)
                self.add_module(re.sub(r"(?m)^Private Declare .*$", "", source), name=name)
        dll = self.add_module(DLL, name="Dll")
        dll.initialise()
        self.dll = dll.variables
        self.dll["com"].set(Server())
        self.dll["dllfound"].set(1.0)
        self.volatile = False
        self.caller = self.book.sheets_[0].vba_get("Range", ["Z1"])
        add_member(self.application, "Caller", lambda: self.caller)
        add_member(self.application, "Volatile", lambda: setattr(self, "volatile", True))

    def get_range(self, address):
        sheet, _, address = address.rpartition("!")
        return self.sheet(sheet or 1, workbook=self.book).sheet.vba_get("Range", [address])

    def write_rows(self, address, rows):
        """Write rows from this cell on, and give their range."""
        width = max(map(len, rows))
        rows = [[*row, *[None] * (width - len(row))] for row in rows]
        size = [VBAInt(len(rows), "Long"), VBAInt(width, "Long")]
        block = self.get_range(address).vba_get("Resize", size)
        block.vba_set("Value", to_vba(rows, first=1))
        return block

    def call_function(self, name, *arguments):
        """Call a function as a cell does. None is an omitted argument."""
        values = [
            MISSING
            if argument is None
            else argument
            if isinstance(argument, VBAObject)
            else to_vba(argument, first=1)
            for argument in arguments
        ]
        self.volatile = False
        return to_lists(self.interpreter.run(name, values))
