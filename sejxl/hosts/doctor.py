"""Diagnostics for an installed add-in, with a remedy for each failed check."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from html import unescape
from itertools import count
from pathlib import Path

from pyopenvba import ExcelFile

from sejxl.hosts import excel, libreoffice
from sejxl.hosts.interpreter import build_python_command, get_installation, parse_build_stamp

_OFFICE_KEY = r"Microsoft\Office\16.0"
_SETTING_ROOTS = ("Software", r"Software\Policies")
_TRUST_CENTER_REMEDY = (
    "In Excel, change it under File, Options, Trust Center; if it is grey, ask your IT desk."
)
# A registry key, the value that blocks, and what it means.
_BLOCKING_SETTINGS = (
    (r"Common", "vbaoff", "VBA is switched off for Office"),
    (r"Excel\Security", "disablealladdins", "All add-ins are disabled"),
    (r"Excel\Security", "requireaddinsig", "Only signed add-ins are allowed"),
    (r"Excel\Security\Trusted Locations", "alllocationsdisabled", "No folder is trusted"),
)


@dataclass(frozen=True)
class Finding:
    """One check. `remedy` is empty if it passed."""

    text: str
    remedy: str = ""


def diagnose_excel(directory: Path) -> Iterator[Finding]:
    remedy = "Close Excel, and run sejxl-setup.exe or 'sejxl addin install' again."
    yield from _check_excel_edition()
    addin = directory / excel.FILE_NAME
    try:
        with ExcelFile(addin) as file:
            installed = file.vba_modules()
        is_current = all(
            text in installed.get(name, "") for name, text in excel.build_vba_modules().items()
        )
        yield _check_build(addin, installed.get("SejxlSetup", ""), is_current, remedy)
    except FileNotFoundError:
        yield Finding(f"The add-in is not in {directory}.", remedy)
    except Exception as error:  # A damaged archive fails with many exception types.
        yield Finding(f"{addin} cannot be read ({error}).", remedy)
    if (duplicate := directory.parent.parent / "AddIns" / excel.FILE_NAME).exists():
        yield Finding(f"Excel may load a second copy, {duplicate}.", "Close Excel and delete it.")
    yield from _check_trust_settings()
    yield from _check_interpreter()


def diagnose_libreoffice(profile: Path) -> Iterator[Finding]:
    remedy = "Close LibreOffice and run 'sejxl addin install --host libreoffice'."
    program = libreoffice.find_program()
    if program is None or {"snap", "flatpak"} & {*program.parts}:
        yield Finding(
            "LibreOffice was not found, or only as a Snap or Flatpak, which cannot start Python.",
            "Install it from libreoffice.org or from your system's own packages.",
        )
        return
    if not _has_python_uno():
        yield Finding(
            "LibreOffice's Python module 'uno' is missing.",
            "On Debian or Ubuntu, install the package python3-uno.",
        )
    else:
        yield Finding(f"LibreOffice, with its Python module, is at {program}.")
    expected = libreoffice.build_addin_files(profile)
    if not (libreoffice.is_registered(profile) and all(map(Path.exists, expected))):
        yield Finding(f"The add-in is not installed in {profile}, or not all of it.", remedy)
    else:
        installed = {path: _extract_code(path.read_text("utf-8", "replace")) for path in expected}
        is_current = all(installed[path] == _extract_code(text) for path, text in expected.items())
        module = profile / libreoffice.MODULE
        yield _check_build(module, installed[module], is_current, remedy)
    if _has_macros_disabled(profile):
        yield Finding(
            "Macros are switched off altogether.",
            "Under Tools, Options, Advanced, Expert Configuration, set DisableMacrosExecution "
            "to false.",
        )
    yield _check_import("sejxl.hosts.cells", "Python starts and loads sejxl.", "sejxl")
    log = profile / libreoffice.LOG
    if log.exists() and (lines := log.read_text("utf-8", "replace").splitlines()):
        yield Finding(f"The worker's last message, in {log}, was: {lines[-1]}")


def read_registry_values(key: str) -> dict[str, object]:
    """The values under a key of the Windows registry, by lower-case name: HKCU overrides HKLM."""
    values: dict[str, object] = {}
    if sys.platform == "win32":
        import winreg

        access = winreg.KEY_READ | winreg.KEY_WOW64_64KEY
        for hive in (winreg.HKEY_LOCAL_MACHINE, winreg.HKEY_CURRENT_USER):
            # OSError marks both a missing key and the end of its values.
            with suppress(OSError), winreg.OpenKey(hive, key, access=access) as handle:
                for index in count():
                    name, value, _ = winreg.EnumValue(handle, index)
                    values[name.lower()] = value
    return values


def _check_build(path: Path, source: str, is_current: bool, remedy: str) -> Finding:
    built, running = parse_build_stamp(source), get_installation()
    if is_current:
        return Finding(f"{path} is up to date.")
    if built and built["python"] != running["python"]:
        state = "another Python" if Path(built["python"]).exists() else "a Python that is gone"
        return Finding(f"The add-in uses {state}: {built['python']}.", remedy)
    for package in ("xlwings", "sejxl"):
        if built and built[package] != running[package]:
            change = f"{package} {built[package]}, and {running[package]} is installed"
            return Finding(f"The add-in was built for {change}.", remedy)
    return Finding("The add-in differs from the one that this sejxl builds.", remedy)


def _check_excel_edition() -> Iterator[Finding]:
    store_packages = Path(os.environ.get("LOCALAPPDATA", ""), "Packages")
    products = read_registry_values(r"Software\Microsoft\Office\ClickToRun\Configuration")
    release = str(products.get("productreleaseids", ""))
    program = read_registry_values(r"Software\Microsoft\Windows\CurrentVersion\App Paths\excel.exe")
    if program and "windowsapps" not in str(program).lower():
        yield Finding("Excel is installed.")
    elif not program and not any(store_packages.glob("Microsoft.Office.Desktop*")):
        yield Finding("Excel was not found.", "Install Excel for Windows, or use LibreOffice.")
    else:
        yield Finding(
            "Office came from the Microsoft Store. That edition cannot reach Python: formulas say "
            "'Could not activate Python COM server'.",
            "Uninstall it, and install Office from microsoft365.com under the same licence.",
        )
    if "2019" in release and "365" not in release:
        yield Finding("Results do not spill in Excel 2019: enter formulas with Ctrl+Shift+Enter.")


def _check_trust_settings() -> Iterator[Finding]:
    for key, name, meaning in _BLOCKING_SETTINGS:
        user_values, policy = (
            read_registry_values(rf"{root}\{_OFFICE_KEY}\{key}") for root in _SETTING_ROOTS
        )
        if (user_values | policy).get(name):
            yield Finding(f"{meaning}, so Excel will not load the add-in.", _TRUST_CENTER_REMEDY)
    disabled = read_registry_values(
        rf"Software\{_OFFICE_KEY}\Excel\Resiliency\DisabledItems"
    ).values()
    encoded_name = excel.FILE_NAME.encode("utf-16-le")
    if any(isinstance(item, bytes) and encoded_name in item.lower() for item in disabled):
        yield Finding(
            "Excel disabled the add-in after a crash.",
            "Enable it under File, Options, Add-ins, Manage: Disabled Items.",
        )


def _check_interpreter() -> Iterator[Finding]:
    if error := excel.find_interpreter_error():
        yield Finding(*error)
        return
    version = get_installation()["xlwings"]
    if not all(
        (excel.find_dll_directory() / f"xlwings{bits}-{version}.dll").exists() for bits in (32, 64)
    ):
        yield Finding(
            f"xlwings' DLLs are not in {excel.find_dll_directory()}. "
            "A virus scanner may have quarantined them.",
            "Close Excel, and run sejxl-setup.exe again or "
            f"'py -m pip install --force-reinstall xlwings=={version}'.",
        )
    yield _check_import("sejxl.hosts.cells", "Python starts and loads sejxl.", "sejxl")
    yield _check_import("pythoncom, win32api", "Python can talk to Windows programs.", "pywin32")


def _check_import(modules: str, success: str, package: str) -> Finding:
    """Import modules as the add-in's Python would."""
    command = build_python_command("-c", f"import {modules}")
    process = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if process.returncode == 0:
        return Finding(success)
    reason = (process.stderr.strip() or f"exit status {process.returncode}").splitlines()[-1]
    return Finding(
        f"The add-in's Python cannot load {package}: {reason}",
        f"Run sejxl-setup.exe again, or reinstall {package} with this Python's pip. "
        "The add-in does not use PYTHONPATH.",
    )


def _extract_code(text: str) -> str:
    """A file's code, without the XML around it, which LibreOffice rewrites in its own way."""
    return unescape(re.sub(r"(?s)^<\?xml.*?<script:module[^>]*>", "", text))


def _has_python_uno() -> bool:
    command = [*libreoffice.find_uno_command(), "-c", "import uno"]
    try:
        return subprocess.run(command, capture_output=True, cwd=sys.prefix).returncode == 0
    except OSError:
        return False


def _has_macros_disabled(profile: Path) -> bool:
    settings = profile / "user" / "registrymodifications.xcu"
    lines = settings.read_text("utf-8", "replace").splitlines() if settings.exists() else []
    return any('"DisableMacrosExecution"' in line and "<value>true<" in line for line in lines)
