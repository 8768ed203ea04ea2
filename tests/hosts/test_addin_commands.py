"""sejxl addin for Excel, on a stubbed Windows profile and registry."""

import platform
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sejxl.cli.addin import app
from sejxl.core.errors import SejError
from sejxl.hosts import doctor, excel, interpreter, setup

pytestmark = pytest.mark.slow

EXCEL = r"Software\Microsoft\Windows\CurrentVersion\App Paths\excel.exe"
OFFICE = r"Microsoft\Office\16.0"


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


class Windows:
    def __init__(self, home, monkeypatch):
        self.home, self.registry, self.missing = home, {EXCEL: {"path": "C:"}}, set()
        self.addin = home / "Roaming/Microsoft/Excel/XLSTART/sejxl.xlam"
        self.dlls = [home / f"xlwings{n}-{interpreter.version('xlwings')}.dll" for n in (32, 64)]
        for dll in self.dlls:
            self.create_file(dll)
        monkeypatch.setenv("APPDATA", str(home / "Roaming"))
        monkeypatch.setenv("LOCALAPPDATA", str(home / "Local"))
        monkeypatch.setattr(platform, "system", lambda: "Windows")
        monkeypatch.setattr(excel, "find_dll_directory", lambda: home)
        monkeypatch.setattr(doctor, "read_registry_values", lambda key: self.registry.get(key, {}))
        monkeypatch.setattr(doctor, "build_python_command", self._build_python_command)

    def _build_python_command(self, _, script):
        failing = any(module in script for module in self.missing)
        return [self.python, "-S", "-c", "import gone" if failing else ""]

    python = sys.executable

    def create_file(self, path, content=b""):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_bytes(content)


@pytest.fixture
def windows(tmp_path, monkeypatch):
    return Windows(tmp_path / "Zoë O'Neil", monkeypatch)


def list_problems():
    result = run_command("doctor")
    lines = [line for line in result.stdout.splitlines() if line.startswith("PROBLEM")]
    assert result.exit_code == bool(lines)
    assert result.stdout.count("What to do:") == len(lines)
    return lines


def test_install_reinstall_and_uninstall(windows):
    windows.create_file(personal := windows.addin.with_name("PERSONAL.XLSB"), b"mine")
    assert "is not in" in list_problems()[0]
    assert "Start Excel" in run_command("install").stderr
    assert list_problems() == []
    windows.addin.write_bytes(b"damaged")
    assert "cannot be read" in list_problems()[0]
    run_command("install")
    assert list_problems() == []
    assert "Removed" in run_command("uninstall").stderr
    assert "no add-in" in run_command("uninstall").stderr
    assert list(personal.parent.iterdir()) == [personal]
    assert personal.read_bytes() == b"mine"


@pytest.mark.parametrize(("command", "locked"), [("install", "replace"), ("uninstall", "unlink")])
def test_an_add_in_that_excel_holds_open(windows, monkeypatch, command, locked):
    windows.create_file(windows.addin, b"in use")
    original = getattr(Path, locked)

    def raise_if_locked(*paths):
        if windows.addin in paths:
            raise PermissionError
        return original(*paths)

    monkeypatch.setattr(Path, locked, raise_if_locked)
    with pytest.raises(SejError, match="Close"):
        run_command(command)
    assert [path.read_bytes() for path in windows.addin.parent.iterdir()] == [b"in use"]


def set_office_value(root, key, name):
    return lambda windows: windows.registry.update({rf"{root}\{OFFICE}\{key}": {name: 1}})


DISABLED = {"1a2b": b"\x01\x00" + r"c:\x\XLSTART\SEJXL.xlam".encode("utf-16-le")}
FAULTS = {
    "Excel was not found": lambda w: w.registry.clear(),
    "Microsoft Store": lambda w: (
        w.registry.clear(),
        w.create_file("Local/Packages/Microsoft.Office.Desktop_8w/x"),
    ),
    "Office came from": lambda w: w.registry[EXCEL].update(path=r"C:\Program Files\WindowsApps"),
    "second copy": lambda w: w.create_file("Roaming/Microsoft/AddIns/sejxl.xlam"),
    "DLLs are not": lambda w: w.dlls[1].unlink(),
    "cannot load pywin32": lambda w: w.missing.add("pythoncom"),
    "cannot load sejxl": lambda w: w.missing.add("sejxl"),
    "VBA is switched off": set_office_value(r"Software\Policies", "Common", "vbaoff"),
    "All add-ins": set_office_value("Software", r"Excel\Security", "disablealladdins"),
    "Only signed": set_office_value(r"Software\Policies", r"Excel\Security", "requireaddinsig"),
    "No folder": set_office_value(
        "Software", r"Excel\Security\Trusted Locations", "alllocationsdisabled"
    ),
    "after a crash": lambda w: w.registry.update(
        {rf"Software\{OFFICE}\Excel\Resiliency\DisabledItems": DISABLED}
    ),
}


@pytest.mark.parametrize("message", FAULTS)
def test_the_doctor_finds_each_fault_alone(windows, message):
    run_command("install")
    FAULTS[message](windows)
    (problem,) = list_problems()
    assert message in problem


@pytest.mark.parametrize(
    ("target", "name", "value", "message"),
    [
        (interpreter, "version", lambda _: "0.1", "built for xlwings 0.1"),
        (interpreter, "VERSION", "0.0.1", "built for sejxl 0.0.1"),
        (sys, "executable", "C:/Old/python.exe", "a Python that is gone"),
        (sys, "executable", __file__, "another Python"),
        (excel.wrappers, "FIT_HELP", "Older words", "differs"),
    ],
)
def test_the_doctor_finds_an_outdated_add_in(windows, monkeypatch, target, name, value, message):
    with monkeypatch.context() as earlier:
        earlier.setattr(target, name, value)
        run_command("install")
    (problem,) = list_problems()
    assert message in problem


@pytest.mark.parametrize(
    ("target", "name", "value", "message"),
    [
        (sys, "executable", r"C:\Users\a\WindowsApps\python.exe", "Store"),
        (excel, "get_launch_path", lambda: r"C:\Users\Ωμέγα\python.exe", "characters"),
        (excel.sysconfig, "get_platform", lambda: "win32", "x64"),
        (excel.sysconfig, "get_platform", lambda: "win-arm64", "sejxl-setup.exe"),
    ],
)
def test_a_python_that_excel_cannot_use_is_refused(
    windows, monkeypatch, target, name, value, message
):
    monkeypatch.setattr(target, name, value)
    monkeypatch.setattr(excel.locale, "getencoding", lambda: "cp1252")
    with pytest.raises(SejError, match=message):
        run_command("install")
    assert not windows.addin.exists()
    assert message in run_command("doctor").stdout


def test_the_uninstaller_removes_only_its_own_add_in(windows, monkeypatch):
    monkeypatch.setattr(setup.libreoffice, "get_default_directory", lambda: windows.home)
    setup.install_addins()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", "C:/Other/python.exe")
        setup.uninstall_addins()
    assert windows.addin.exists()
    setup.uninstall_addins()
    assert not windows.addin.exists()


def test_excel_elsewhere_is_pointed_to_what_works(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    with pytest.raises(SejError, match="--host libreoffice"):
        run_command("install", "--host", "excel")


def test_build_writes_only_an_add_in(tmp_path):
    run_command("build", tmp_path / "mine.xlam")
    with pytest.raises(SejError, match="must end in"):
        run_command("build", tmp_path / "study.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.xlam"]


def test_the_self_test_replaces_no_other_file(tmp_path):
    (study := tmp_path / "study.xlsx").write_bytes(b"mine")
    with pytest.raises(SejError, match="already exists"):
        run_command("selftest", study)
    assert study.read_bytes() == b"mine"
