"""The Windows installer's actions on the add-ins: python -m sejxl.hosts.setup install|uninstall"""

import sys
from pathlib import Path
from types import ModuleType

from sejxl.core.errors import SejError
from sejxl.hosts import excel, libreoffice
from sejxl.hosts.interpreter import parse_build_stamp


def is_own_addin(host: ModuleType) -> bool:
    """Whether the host's add-in is installed and tied to this Python."""
    stamp = parse_build_stamp(host.read_installed_source(host.get_default_directory()))
    return bool(stamp) and Path(stamp["python"]) == Path(sys.executable)


def install_addins() -> None:
    """Install the Excel add-in, and upgrade LibreOffice's if the user has installed it."""
    for host in (excel, libreoffice):
        if host is excel or is_own_addin(host):
            host.install_addin(host.get_default_directory())


def uninstall_addins() -> None:
    for host in filter(is_own_addin, (excel, libreoffice)):
        host.uninstall_addin(host.get_default_directory())


if __name__ == "__main__":
    try:
        {"install": install_addins, "uninstall": uninstall_addins}[sys.argv[1]]()
    except SejError as error:
        sys.exit(str(error))
