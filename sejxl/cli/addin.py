"""sejxl addin: installing, checking and removing the cell functions."""

import platform
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated

import typer

from sejxl.cli.terminal import print_message
from sejxl.core.formatting import format_count

app = typer.Typer(
    help="Put the SEJ functions into Excel or LibreOffice, and check them.", no_args_is_help=True
)


class Host(StrEnum):
    excel = "excel"
    libreoffice = "libreoffice"

    @property
    def program(self) -> str:
        return "Excel" if self is Host.excel else "LibreOffice"


HostOption = Annotated[
    Host | None,
    typer.Option(help="The program. Default: Excel on Windows, LibreOffice elsewhere."),
]
DirectoryOption = Annotated[
    Path | None,
    typer.Option(
        help="Excel's XLSTART folder or LibreOffice's profile, if not the usual one.",
        file_okay=False,
    ),
]


@app.command()
def install(host: HostOption = None, folder: DirectoryOption = None) -> None:
    """Install the add-in for this user, tied to this Python. Run it again after an upgrade."""
    host, installer, folder = _resolve_host(host, folder)
    installer.install_addin(folder)
    print_message(f"Installed in {folder}.\nStart {host.program}; if it is open, close it first.")
    print_message(
        "To confirm that they work, run 'sejxl addin selftest' and open the workbook it writes."
    )


@app.command()
def uninstall(host: HostOption = None, folder: DirectoryOption = None) -> None:
    """Remove the add-in. Your workbooks and your own macros stay as they are."""
    host, installer, folder = _resolve_host(host, folder)
    if installer.uninstall_addin(folder):
        print_message(f"Removed from {folder}. An open {host.program} keeps it until you close it.")
    else:
        print_message(f"There was no add-in in {folder}.")


@app.command()
def doctor(host: HostOption = None, folder: DirectoryOption = None) -> None:
    """Look for every known reason why the functions might not work, and say what to do."""
    from sejxl.hosts.doctor import diagnose_excel, diagnose_libreoffice

    host, _, folder = _resolve_host(host, folder)
    problem_count = 0
    for finding in (diagnose_excel if host is Host.excel else diagnose_libreoffice)(folder):
        typer.echo(f"{'PROBLEM' if finding.remedy else 'ok':8}{finding.text}")
        if finding.remedy:
            typer.echo(f"{'':8}What to do: {finding.remedy}")
            problem_count += 1
    if problem_count:
        print_message(f"\n{format_count(problem_count, 'problem')} found.")
        raise typer.Exit(1)
    print_message(
        f"\nNo problem found. 'sejxl addin selftest' tries every function in {host.program}."
    )


@app.command()
def build(path: Annotated[Path, typer.Argument(help="The .xlam file to write.")]) -> None:
    """Write the Excel add-in without installing it. It is tied to this Python."""
    from sejxl.hosts import excel

    excel.build_addin(path)
    print_message(f"Wrote {path}.")


@app.command()
def selftest(
    path: Annotated[Path, typer.Argument(help="The workbook to write.")] = Path("selftest.xlsx"),
) -> None:
    """Write a workbook that shows a pass or a fail for each function when you open it."""
    from sejxl.hosts.selftest import build_selftest_workbook
    from sejxl.io.atomic import write_new_file

    write_new_file(path, build_selftest_workbook())
    print_message(f"Wrote {path.resolve()}. Open it in Excel or LibreOffice.")


def _resolve_host(host: Host | None, folder: Path | None) -> tuple[Host, ModuleType, Path]:
    host = host or (Host.excel if platform.system() == "Windows" else Host.libreoffice)
    installer = import_module(f"sejxl.hosts.{host}")
    return host, installer, (folder or installer.get_default_directory()).resolve()
