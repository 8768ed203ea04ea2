"""xlwings' real CallUDF and converters, with stubs for pywin32 alone."""

import atexit
import ctypes
import sys
from datetime import datetime
from functools import cache
from importlib import import_module
from unittest.mock import MagicMock, patch

PYWIN32 = """pythoncom pywintypes win32api win32con win32event win32gui win32process win32timezone
    win32com win32com.client win32com.server win32com.server.dispatcher win32com.server.policy
    win32com.server.util""".split()  # noqa: SIM905

# How pywin32 delivers a VBA error value, less its number, and an omitted argument.
ERROR_BASE = -2146828288
OMITTED = -2147352572


@cache
def create_server():
    """The object that xlwings' DLL hands to VBA."""
    fakes = {name: MagicMock(name=name) for name in PYWIN32}
    fakes["pywintypes"].TimeType = datetime
    fakes["pythoncom"].__file__ = "pythoncom.dll"
    fakes["win32com"].server.util.unwrap.side_effect = TypeError
    sys.modules.update(fakes)
    windows_only = {name: MagicMock() for name in ("oledll", "windll", "PyDLL")}
    with patch.multiple(ctypes, create=True, **windows_only):
        xlwings = import_module("xlwings")
        windows = import_module("xlwings._xlwindows")
    # At exit xlwings would end every Excel that has no window.
    atexit.unregister(windows.cleanup)
    # What xlwings itself does on Windows.
    xlwings.engines.add(xlwings.Engine(impl=windows.engine))
    xlwings.engines.active = xlwings.engines["excel"]
    udfs = import_module("xlwings.udfs")
    xlwings.func, xlwings.arg, xlwings.ret = udfs.xlfunc, udfs.xlarg, udfs.xlret
    # The entry points must be decorated by those, whoever imported them first.
    sys.modules.pop("sejxl.hosts.excel_server", None)
    server = import_module("xlwings.com_server").XLPython()
    for name in fakes:
        del sys.modules[name]
    return server


class Connection:
    """As in xlwings_dll.py, with the server in this process."""

    def load_dll(self, path):
        pass

    def activate_server(self, command):
        self.server = create_server()

    def call_udf(self, module, name, arguments):
        return self.server.CallUDF(module, name, arguments)
