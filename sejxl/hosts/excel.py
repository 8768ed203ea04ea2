"""Building the Excel add-in, and installing it into the trusted XLSTART directory.

Nothing here imports xlwings: on Windows, a process that has done so terminates every windowless
Excel when it exits.
"""

import locale
import os
import platform
import re
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path
from xml.sax.saxutils import quoteattr

from pyopenvba import ExcelFile

from sejxl.core.errors import FileError, SejError
from sejxl.hosts import wrappers
from sejxl.hosts.interpreter import build_python_command, format_build_stamp, get_installation
from sejxl.io.atomic import write_atomically
from sejxl.study.registry import get_kinds

FILE_NAME = "sejxl.xlam"
# An add-in with a ribbon that Excel itself saved. Only its shell is kept.
_SHELL = "xlwings/quickstart_addin_ribbon.xlam"
_SHELL_MODULES = ("xlwings", "Dictionary", "RibbonMyAddin")
# xlwings' DLL puts the server's COM class id in place of $(CLSID).
_SERVER_SCRIPT = "from sejxl.hosts.excel_launcher import start_server; start_server('$(CLSID)')"
# Corrections that make the shell valid Open XML: by part, a pattern and its replacement.
_SHELL_CORRECTIONS = {
    "_rels/.rels": (b"office/2007/relationships/ui", b"office/2006/relationships/ui"),
    "xl/workbook.xml": (rb"<definedNames ?/>|<(extLst|mc:AlternateContent)\b.*?</\1>", b""),
}


def is_windows() -> bool:
    return platform.system() == "Windows"


def get_default_directory() -> Path:
    if not is_windows():
        raise SejError(
            "The add-in needs Excel for Windows. Here, use 'sejxl run' on your workbooks, "
            "or LibreOffice: 'sejxl addin install --host libreoffice'."
        )
    return Path(os.environ["APPDATA"], "Microsoft", "Excel", "XLSTART")


def find_dll_directory() -> Path:
    """Return the directory of xlwings' DLLs, which only its Windows wheels contain."""
    dlls = (file for file in distribution("xlwings").files or () if file.suffix == ".dll")
    return next((Path(str(dll.locate())).resolve().parent for dll in dlls), Path(sys.prefix))


def get_launch_path() -> str:
    """Return this Python's path, in its 8.3 form if xlwings' DLL cannot start the long one."""
    if sys.platform == "win32" and not _is_launchable(sys.executable):
        import win32api

        return win32api.GetShortPathName(sys.executable)
    return sys.executable


def _is_launchable(path: str) -> bool:
    """xlwings' DLL starts Python through the ANSI code page, and expands $(...)."""
    encoding = locale.getencoding()
    return "$(" not in path and path.encode(encoding, "replace").decode(encoding) == path


def find_interpreter_error() -> tuple[str, str] | None:
    """Return why Excel cannot start this Python, and the remedy."""
    if (architecture := sysconfig.get_platform()) in ("win32", "win-arm64"):
        return (
            f"This Python is for {architecture}, and xlwings has its DLLs only for x64 Python.",
            "Use sejxl-setup.exe, or install the 64-bit (x64) Python from python.org. Both also "
            "work with 32-bit Excel.",
        )
    if "windowsapps" in f"{sys.executable} {sys.base_prefix}".lower():
        return (
            "This Python came from the Microsoft Store, which hides the add-in from Excel.",
            "Use sejxl-setup.exe, or install Python from python.org and sejxl again with that.",
        )
    if not _is_launchable(get_launch_path()):
        return (
            f"Excel cannot start a Python with characters like those in {sys.executable}.",
            r"Run 'sejxl-setup.exe /D=C:\sejxl', or install Python in a folder like that.",
        )
    return None


def build_vba_modules() -> dict[str, str]:
    """The add-in's VBA by module, tied to this Python."""
    private = "Option Explicit\nOption Private Module\n"
    _, *options = build_python_command("-c", _SERVER_SCRIPT)
    command = subprocess.list2cmdline([get_launch_path(), *options])
    setup = [
        format_build_stamp() + private,
        wrappers.format_function("SejGetServerCommand", wrappers.format_literal(command)),
        wrappers.format_function(
            "SejGetDllDirectory", wrappers.format_literal(str(find_dll_directory()))
        ),
        wrappers.generate_vba_lists(),
        wrappers.generate_vba_descriptions(),
    ]
    server = wrappers.read_source("excel_python.bas").replace(
        "{xlwings}", get_installation()["xlwings"]
    )
    sources = {
        "ThisWorkbook": wrappers.read_source("excel_workbook.cls"),
        "SejxlSetup": "\n".join(setup),
        "SejxlFunctions": wrappers.generate_vba_functions(),
        "SejxlPython": server,
        "SejxlCells": wrappers.read_source("excel_cells.bas"),
        "SejxlFit": private + wrappers.read_source("fit.bas"),
        "SejxlRepair": wrappers.read_source("excel_repair.bas"),
        "SejxlWizard": wrappers.read_source("excel_wizard.bas"),
        "SejxlRibbon": wrappers.read_source("excel_ribbon.bas"),
    }
    return {name: text.replace("\n", "\r\n") for name, text in sources.items()}


def build_ribbon_xml() -> str:
    """Return the ribbon, with a button for each registered template and export format."""
    templates, formats = {}, {"export .xlsx": "the template's layout", "export .csv": "CSV"}
    for kind in get_kinds():
        variants = {"empty": "empty", "example": "with an example"}
        variants |= {name: f"{name.upper()} protocol" for name in kind.operations.protocols}
        for variant, label in variants.items():
            templates[f"new {kind.name} {variant}"] = f"{kind.name.capitalize()}, {label}"
        for each in kind.operations.export_formats:
            suffix = each.suffixes[0]
            formats[f"export {suffix} {each.program}".strip()] = f"{each.title} ({suffix})"
    exports = {tag: f"This workbook, to {title}" for tag, title in formats.items()}
    return (
        wrappers.read_source("ribbon.xml")
        .replace("<!-- templates -->", _format_buttons(templates))
        .replace("<!-- formats -->", _format_buttons(exports))
    )


def _format_buttons(labels_by_tag: dict[str, str]) -> str:
    return "".join(
        f'<button id="sejxl_{re.sub("[^a-z]+", "_", tag)}" label={quoteattr(label)} '
        f'tag={quoteattr(tag)} onAction="SejRunButton"/>'
        for tag, label in labels_by_tag.items()
    )


def build_addin(path: Path) -> None:
    if path.suffix.lower() != ".xlam":
        raise FileError(f"{path.name}: an Excel add-in's name must end in .xlam.")
    parts = {
        "customUI/customUI.xml": build_ribbon_xml(),
        "docProps/core.xml": wrappers.read_source("core.xml"),
    }
    with tempfile.TemporaryDirectory() as temporary_directory:
        vba_path = Path(temporary_directory, FILE_NAME)
        with ExcelFile(str(distribution("xlwings").locate_file(_SHELL))) as shell:
            project = shell.vba_project()
            for name in _SHELL_MODULES:
                project.delete_module(name)
            for name, text in build_vba_modules().items():
                if name in project.module_names():
                    shell.set_module(name, text)
                else:
                    project.add_module(name, text)
            shell.save(vba_path)
        with (
            zipfile.ZipFile(vba_path) as built,
            zipfile.ZipFile(content := BytesIO(), "w", zipfile.ZIP_DEFLATED) as addin,
        ):
            for name in built.namelist():
                part = built.read(name)
                if name in _SHELL_CORRECTIONS:
                    part = re.sub(*_SHELL_CORRECTIONS[name], part)
                addin.writestr(name, parts.get(name, part))
    write_atomically(path, content.getvalue())


def install_addin(directory: Path) -> None:
    if error := find_interpreter_error():
        raise SejError(" ".join(error))
    build_addin(directory / FILE_NAME)


def read_installed_source(directory: Path) -> str:
    """Return the VBA of the installed add-in, or "" if there is none."""
    if not (directory / FILE_NAME).exists():
        return ""
    with ExcelFile(directory / FILE_NAME) as file:
        return "".join(file.vba_modules().values())


def uninstall_addin(directory: Path) -> bool:
    """Remove the add-in; return whether it was installed."""
    try:
        (directory / FILE_NAME).unlink()
    except FileNotFoundError:
        return False
    except PermissionError:
        raise FileError(f"{directory / FILE_NAME} is in use. Close Excel and try again.") from None
    return True
