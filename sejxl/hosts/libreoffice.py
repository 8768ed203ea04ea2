"""Installing into a LibreOffice profile: one Basic module and one Python script."""

import os
import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path
from xml.sax.saxutils import escape

from sejxl.core.errors import SejError
from sejxl.hosts import wrappers
from sejxl.hosts.interpreter import build_python_command, format_build_stamp
from sejxl.io.atomic import write_atomically

# Formulas only find functions in the library called Standard, which users' own macros share.
INDEX = Path("user/basic/Standard/script.xlb")
MODULE = Path("user/basic/Standard/sejxl.xba")
BRIDGE = Path("user/Scripts/python/sejxl_bridge.py")
LOG = Path("user/sejxl.log")

_SYSTEM_PYTHON = Path("/usr/bin/python3")
# Basic's Shell splits arguments at spaces and quotes, so the script's path is in hexadecimal.
# sys.path loses the working directory, which may hold other people's files.
_BRIDGE_LOADER = (
    "import sys;sys.path[:]=filter(None,sys.path);import runpy;"
    "runpy.run_path(bytes.fromhex(sys.argv[1]).decode(),None,'__main__')"
)
_ENTRY = ' <library:element library:name="sejxl"/>\n'
_ANY_ENTRY = re.compile(r' ?<library:element library:name="sejxl"\s*/>\r?\n?')
_INDEX_END = "</library:library>"


def find_program() -> Path | None:
    directories = [
        os.environ.get("PATH", ""),
        str(Path(os.environ.get("PROGRAMFILES", "C:/Program Files"), "LibreOffice", "program")),
        "/Applications/LibreOffice.app/Contents/MacOS",
        *map(str, sorted(Path("/opt").glob("libreoffice*/program"), reverse=True)),
    ]
    program = shutil.which("soffice", path=os.pathsep.join(directories))
    return Path(program) if program else None


def find_uno_command() -> list[str]:
    """The command for LibreOffice's own Python or, if it has none, the system's."""
    directory = _require_program().resolve().parent
    for name in ("python.exe", "python", "../Resources/python"):
        if (directory / name).is_file():
            return [os.path.normpath(directory / name)]
    return [str(_SYSTEM_PYTHON), "-I"]


def _require_program() -> Path:
    if program := find_program():
        return program
    raise SejError("LibreOffice was not found. Install it from libreoffice.org and try again.")


def get_default_directory() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["APPDATA"], "LibreOffice", "4")
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/LibreOffice/4"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "libreoffice", "4")


def build_headless_command(profile: Path) -> list[str]:
    """The command that starts LibreOffice on a profile, without a window."""
    profile_option = f"-env:UserInstallation={profile.resolve().as_uri()}"
    return [str(_require_program()), profile_option, "--headless", "--norestore"]


def build_addin_files(profile: Path) -> dict[Path, str]:
    """The files of the add-in, tied to this Python."""
    bridge = (
        wrappers.read_source(BRIDGE.name)
        .replace('LOG = ""', f"LOG = {str(profile.resolve() / LOG)!a}", 1)
        .replace("[str] = []", f"[str] = {build_python_command('-m', 'sejxl.hosts.worker')!a}", 1)
    )
    python, *options = find_uno_command()
    encoded_path = str(profile.resolve() / BRIDGE).encode().hex()
    arguments = [*options, "-c", f'"{_BRIDGE_LOADER}"', encoded_path]
    constants = {
        "SejGetBridgeProgram": Path(python).as_uri(),
        "SejGetBridgeArguments": " ".join(arguments),
    }
    basic = [
        format_build_stamp(),
        wrappers.read_source("libreoffice.bas"),
        wrappers.read_source("fit.bas"),
        *(wrappers.format_function(x, wrappers.format_literal(constants[x])) for x in constants),
        wrappers.generate_basic_functions(),
    ]
    module = (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<script:module xmlns:script="http://openoffice.org/2000/script" script:name="sejxl" '
        'script:language="StarBasic">' + escape("\n".join(basic)) + "</script:module>"
    )
    return {profile / BRIDGE: bridge, profile / MODULE: module}


def is_registered(profile: Path) -> bool:
    index = profile / INDEX
    return index.exists() and bool(_ANY_ENTRY.search(index.read_text(encoding="utf-8")))


def install_addin(profile: Path) -> None:
    if not (profile / INDEX).exists():
        # On its first start LibreOffice fills the profile, over anything that is there.
        subprocess.run(
            [*build_headless_command(profile), "--terminate_after_init"], capture_output=True
        )
    if not (profile / INDEX).exists():
        raise SejError(f"LibreOffice did not set up {profile}. Start it once, and try again.")
    index = _read_index_without_entry(profile)
    if 'library:passwordprotected="true"' in index or _INDEX_END not in index:
        raise SejError(f"{profile / INDEX} is damaged or has a password, so it was not modified.")
    for path, text in build_addin_files(profile).items():
        write_atomically(path, text.encode())
    write_atomically(profile / INDEX, index.replace(_INDEX_END, _ENTRY + _INDEX_END).encode())


def read_installed_source(profile: Path) -> str:
    """Return the Basic code of the installed add-in, or "" if there is none."""
    if not (profile / MODULE).exists():
        return ""
    # LibreOffice rewrites the XML around the code, and escapes more characters.
    return unescape((profile / MODULE).read_text("utf-8", "replace"))


def uninstall_addin(profile: Path) -> bool:
    """Remove the add-in, returning whether it was installed."""
    was_installed = (profile / MODULE).exists()
    if is_registered(profile):
        write_atomically(profile / INDEX, _read_index_without_entry(profile).encode())
    for path in (profile / MODULE, profile / BRIDGE, profile / LOG):
        path.unlink(missing_ok=True)
    return was_installed


def _read_index_without_entry(profile: Path) -> str:
    index = _ANY_ENTRY.sub("", (profile / INDEX).read_text(encoding="utf-8"))
    # A library whose modules were all deleted is written as one empty element.
    return re.sub(r"(<library:library\s[^>]*)/>", rf"\1>\n{_INDEX_END}", index)
