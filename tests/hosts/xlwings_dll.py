"""xlwings' real DLL and COM server, called as VBA calls them. Windows only.

The variants are built with ctypes, because pywin32 cannot send an error value.
"""

import ctypes
from ctypes import byref, c_double, c_int16, c_int32, c_int64, c_uint16, c_uint32, c_void_p
from datetime import datetime, timedelta

import pythoncom
from pythoncom import VT_ARRAY, VT_BOOL, VT_BSTR, VT_DATE, VT_ERROR, VT_I4, VT_R8, VT_VARIANT
from win32com.client import Dispatch

from tests.hosts.xlwings_stub import ERROR_BASE, OMITTED

oleaut32 = ctypes.WinDLL("oleaut32")
oleaut32.SysAllocString.restype = oleaut32.SafeArrayCreate.restype = c_void_p
INVOKE_SLOT = 6  # in IDispatch's method table
FIELDS = {VT_BOOL: "i2", VT_I4: "i4", VT_ERROR: "i4", VT_R8: "r8", VT_DATE: "r8"}


class Payload(ctypes.Union):
    _fields_ = (("i2", c_int16), ("i4", c_int32), ("r8", c_double), ("pointer", c_void_p))


class Variant(ctypes.Structure):
    _fields_ = (("type", c_uint16), ("value", Payload), ("record", c_int64))


class SafeArray(ctypes.Structure):
    _fields_ = (
        ("dimension_count", c_uint16),
        ("flags", c_uint16 * 5),
        ("items", ctypes.POINTER(Variant)),
        ("bounds", c_int32 * 2 * 2),  # size and lower bound, last dimension first
    )


class Parameters(ctypes.Structure):
    _fields_ = (("values", c_void_p), ("names", c_void_p), ("counts", c_uint32 * 2))


def encode_variant(value):
    if value is None:
        return Variant()
    if isinstance(value, str):
        return Variant(VT_BSTR, Payload(pointer=oleaut32.SysAllocString(value)))
    if isinstance(value, tuple):
        bounds = (len(value), 0)
        if isinstance(value[0], tuple):  # as Range.Value: from 1, and stored by column
            bounds, value = (len(value), 1, len(value[0]), 1), sum(zip(*value, strict=True), ())
        array = oleaut32.SafeArrayCreate(VT_VARIANT, len(bounds) // 2, (c_int32 * 4)(*bounds))
        for index, item in enumerate(value):
            SafeArray.from_address(array).items[index] = encode_variant(item)
        return Variant(VT_ARRAY | VT_VARIANT, Payload(pointer=array))
    kind = {bool: VT_BOOL, int: VT_I4, float: VT_R8, datetime: VT_DATE}[type(value)]
    if kind == VT_DATE:
        value = (value - datetime(1899, 12, 30)) / timedelta(days=1)
    elif kind == VT_I4 and (value == OMITTED or 0 <= value - ERROR_BASE < 0x10000):
        kind = VT_ERROR
    return Variant(kind, Payload(**{FIELDS[kind]: -value if kind == VT_BOOL else value}))


def decode_variant(variant):
    """Any type that is not decoded here would be a surprise to VBA too."""
    if variant.type == VT_BSTR:
        return ctypes.wstring_at(variant.value.pointer) if variant.value.pointer else ""
    if variant.type != VT_ARRAY | VT_VARIANT:
        value = getattr(variant.value, FIELDS[variant.type])
        return bool(value) if variant.type == VT_BOOL else value
    array = SafeArray.from_address(variant.value.pointer)
    width = array.bounds[0][0]
    height = array.bounds[1][0] if array.dimension_count == 2 else 1
    items = [decode_variant(array.items[index]) for index in range(width * height)]
    assert not any(isinstance(item, list) for item in items), "Excel shows no nested array"
    return [items[row::height] for row in range(height)] if array.dimension_count == 2 else items


class Connection:
    dll = None  # stays loaded, and so its server keeps running, as in Excel

    def load_dll(self, path):
        Connection.dll = ctypes.WinDLL(path)

    def activate_server(self, command):
        result = Variant()
        # VBA passes a String in the ANSI code page.
        if self.dll.XLPyDLLActivateAuto(byref(result), command.encode("mbcs", "replace"), 1):
            raise OSError(decode_variant(result))
        self.address = result.value.pointer
        self.server = pythoncom.ObjectFromAddress(self.address, pythoncom.IID_IDispatch)

    def call_udf(self, module, name, arguments):
        values = (Variant * 3)(*map(encode_variant, (arguments, name, module)))
        parameters, result = Parameters(ctypes.addressof(values), None, (3, 0)), Variant()
        exception = (c_void_p * 8)()  # EXCEPINFO, with the description third
        invoke = ctypes.WINFUNCTYPE(c_int32, c_int32, c_void_p, c_uint32, c_uint16, *[c_void_p] * 4)
        if status := invoke(INVOKE_SLOT, "Invoke")(
            c_void_p(self.address),
            *(self.server.GetIDsOfNames("CallUDF"), bytes(16), 0, pythoncom.DISPATCH_METHOD),
            *(byref(parameters), byref(result), exception, None),
        ):
            raise OSError(status, exception[2] and ctypes.wstring_at(exception[2]))
        return decode_variant(result)

    def evaluate_expression(self, expression):
        server = Dispatch(self.server)
        return server.Var(server.Eval(expression))
