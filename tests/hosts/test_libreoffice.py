"""Installing into LibreOffice, the doctor, and the worker's life."""

import os
import shutil
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

import sejxl
from benchmarks.libreoffice import LibreOffice
from sejxl.core.errors import SejError
from sejxl.hosts import doctor, selftest
from sejxl.hosts import libreoffice as host

USER_MACRO = "Function Twice(x)\nTwice = 2 * x\nEnd Function\nSub Main"
CALL = "=SEJ_HELLINGER({{1;0|0;1}};{{1;{0}|{0};1}})"


@pytest.fixture
def profile(libreoffice, tmp_path):
    """A profile that has been used, without the add-in."""
    profile = tmp_path / 'Zoë\'s "profile" & co' if os.name != "nt" else tmp_path / "Zoë's & co"
    shutil.copytree(libreoffice.profile / "user" / "basic", profile / "user" / "basic")
    host.uninstall_addin(profile)
    return profile


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def list_problems(profile):
    return [finding.text for finding in doctor.diagnose_libreoffice(profile) if finding.remedy]


def find_workers(profile):
    """The workers of this profile, identified by their working directory."""
    process_ids = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_worker = b"sejxl.hosts.worker" in (process / "cmdline").read_bytes()
            if is_worker and (process / "cwd").resolve() == (profile / "user").resolve():
                process_ids.append(int(process.name))
        except OSError:
            continue
    return process_ids


def test_uninstalling_restores_the_profile(profile):
    before = read_files(profile)
    host.install_addin(profile)
    once = read_files(profile)
    host.install_addin(profile)
    assert read_files(profile) == once != before
    assert host.uninstall_addin(profile)
    assert read_files(profile) == before
    assert not host.uninstall_addin(profile)


def test_an_empty_library(profile):
    (profile / host.INDEX).write_text(
        '<library:library xmlns:library="x" library:name="Standard"/>'
    )
    host.install_addin(profile)
    assert host.is_registered(profile)


def test_a_damaged_library_is_left_alone(profile):
    (profile / host.INDEX).write_text("<library:lib")
    before = read_files(profile)
    with pytest.raises(SejError, match="damaged"):
        host.install_addin(profile)
    assert read_files(profile) == before


@pytest.mark.slow
def test_without_libreoffice(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "find_program", lambda: None)
    with pytest.raises(SejError, match="not found"):
        host.install_addin(tmp_path)
    assert "not found" in list_problems(tmp_path)[0]


def test_the_doctor(profile, monkeypatch):
    host.install_addin(profile)
    assert list_problems(profile) == []
    monkeypatch.setattr(doctor, "build_python_command", lambda *_: [sys.executable, "-S", "-c", ""])
    (profile / "user" / "registrymodifications.xcu").write_text(
        '<item><prop oor:name="DisableMacrosExecution"><value>true</value></prop></item>'
    )
    monkeypatch.setattr(host, "find_uno_command", lambda: [str(profile / "python")])
    with monkeypatch.context() as earlier:
        earlier.setattr(sys, "executable", "/gone/python")
        host.install_addin(profile)
    scripting, python, macros = list_problems(profile)
    assert "'uno' is missing" in scripting
    assert "a Python that is gone" in python
    assert "Macros are switched off" in macros
    (profile / host.BRIDGE).unlink()
    assert "not all of it" in list_problems(profile)[1]


def test_without_the_add_in_the_self_test_fails_and_installing_meanwhile_lasts(profile, tmp_path):
    (tmp_path / "selftest.xlsx").write_bytes(selftest.build_selftest_workbook())
    with LibreOffice(profile) as office, office.open(tmp_path / "selftest.xlsx") as book:
        rows = book.get(selftest.SHEET)[4:]
        assert {(row[1], row[2][:24]) for row in rows} == {("FAIL", "The add-in is not loaded")}
        host.install_addin(profile)
    assert host.is_registered(profile)


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")
def test_the_worker_starts_restarts_and_ends_beside_the_users_macros(libreoffice, tmp_path):
    host.install_addin(profile := tmp_path / 'Zoë\'s "profile" & co')
    module = profile / "user/basic/Standard/Module1.xba"
    module.write_text(module.read_text().replace("Sub Main", USER_MACRO))
    host.install_addin(profile)
    with LibreOffice(profile) as office, office.open() as book:

        def calculate_distance(correlation):
            book.enter(f"S{correlation}x!A1", CALL.format(correlation))
            return book.get(f"S{correlation}x")[0][0]

        book.type("Own!A1", "=TWICE(21)")
        assert book.get("Own") == [[42]]
        assert find_workers(profile) == []
        near = calculate_distance(0.1)
        (first,) = find_workers(profile)
        assert calculate_distance(0.2) > near > 0
        assert find_workers(profile) == [first]
        os.kill(first, signal.SIGKILL)
        assert calculate_distance(0.3) > near
        assert len(find_workers(profile)) == 1
    deadline = time.monotonic() + 20
    while find_workers(profile) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert find_workers(profile) == []


def test_a_python_that_is_gone_gives_a_message(libreoffice, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    host.install_addin(tmp_path)
    with LibreOffice(tmp_path) as office, office.open() as book:
        book.enter("Out!A1", CALL.format(0.1))
        assert "sejxl addin doctor" in book.get("Out")[0][0]


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's LibreOffice uses the system's Python")
@pytest.mark.parametrize("first_python", ["shim", "environment", "system"])
def test_formulas_calculate_whichever_python_is_first_on_path(libreoffice, tmp_path, first_python):
    (directory := tmp_path / "python/bin").mkdir(parents=True)
    if first_python == "environment":
        venv.create(directory.parent, symlinks=True)
    elif first_python == "shim":  # as pyenv's: a script, near another Python's standard library
        (directory.parent / "lib").symlink_to(Path(sys.base_prefix, "lib"))
        (directory / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (directory / "python3").chmod(0o755)
    (tmp_path / "uno.py").write_text("raise SystemExit('imported from the working directory')")
    with xlsxwriter.Workbook(tmp_path / "input.xlsx") as workbook:
        workbook.add_worksheet().write_array_formula(
            "A1", "=SEJ_HELLINGER({1,0;0,1},{1,0.5;0.5,1})"
        )
    host.install_addin(profile := tmp_path / "profile")
    subprocess.run(
        [
            *host.build_headless_command(profile),
            "--convert-to",
            "xlsx",
            "--outdir",
            "out",
            "input.xlsx",
        ],
        env=os.environ | {"PATH": f"{directory}:/usr/bin:/bin"},
        cwd=tmp_path,
        capture_output=True,  # so the call also waits for the bridge to end
        check=True,
        timeout=120,
    )
    sheet = openpyxl.load_workbook(tmp_path / "out/input.xlsx", data_only=True).active
    expected = sejxl.call("SEJ_HELLINGER", [[1, 0], [0, 1]], [[1, 0.5], [0.5, 1]])
    assert sheet["A1"].value == pytest.approx(expected, rel=1e-12)
