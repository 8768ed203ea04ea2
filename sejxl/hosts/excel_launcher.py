"""Starts xlwings' COM server in the process that its DLL creates."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module

assert sys.platform == "win32"

# xlwings imports these if it can, for pictures, which cells never return.
_UNUSED_MODULES = ("matplotlib", "PIL", "plotly", "polars")
_PATH_VARIABLES = ("APPDATA", "LOCALAPPDATA", "TEMP", "TMP", "USERPROFILE")


def start_server(class_id: str) -> None:
    _restore_unicode_paths()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # for the timeout of a cell
    gc.disable()  # importing creates many objects and no garbage
    sys.modules.update(dict.fromkeys(_UNUSED_MODULES))  # None makes an import fail
    # xlwings would generate and load Python classes for all of Excel's objects; we pass it none.
    vars(import_module("win32com.client.gencache"))["EnsureModule"] = lambda *_, **__: None
    xlwings = import_module("xlwings")
    for name in _UNUSED_MODULES:
        del sys.modules[name]
    # At exit xlwings would terminate every Excel that has no window.
    atexit.unregister(xlwings._xlwindows.cleanup)
    import_module("sejxl.hosts.excel_server")
    gc.freeze()
    gc.enable()
    xlwings.serve(class_id)


def _restore_unicode_paths() -> None:
    """The DLL passes the command line and the environment in the ANSI code page."""
    import win32api
    import win32profile
    import win32security

    sys.executable = win32api.GetLongPathNameW(sys.executable)
    token = win32security.OpenProcessToken(win32api.GetCurrentProcess(), win32security.TOKEN_READ)
    environment = win32profile.CreateEnvironmentBlock(token, False)
    for name in _PATH_VARIABLES:
        if name in environment and not environment[name].isascii():
            os.environ[name] = environment[name]
